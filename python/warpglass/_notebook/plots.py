"""Plots in SVG. Their words are HTML beside them, which follows the notebook's theme."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from xml.etree.ElementTree import Element

from warpglass._notebook import units
from warpglass._notebook.markup import muted, tag

# The viewer's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"
RED, VIOLET, YELLOW, TEAL, GREY = "#d55e00", "#7b6fd0", "#ddcc44", "#44aa99", "#9aa3ad"
SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, RED, VIOLET, YELLOW, TEAL)

WIDE_PX, IN_CELL_PX = 640, 160
BAR_PX, AREA_PX = 12, 160

# Text directly inside an SVG or a frame shows only once Jupyter has removed the tag around it.
UNTRUSTED = "Trust or run this notebook to see this."


def _canvas(shapes: Iterable[Element], width_px: int, height_px: int) -> Element:
    """Its coordinates are shares of its width and height."""
    return tag(
        "svg",
        UNTRUSTED if width_px == WIDE_PX else None,
        *shapes,
        viewBox="0 0 1 1",
        preserveAspectRatio="none",
        style=f"width:{width_px}px;height:{height_px}px;vertical-align:middle",
    )


def bar(parts: Iterable[tuple[float, str]], full: float, width_px: int = IN_CELL_PX) -> Element:
    """Amounts with their colours, end to end. `full` would fill the width."""
    shapes, start = [], 0.0
    for amount, colour in parts:
        if amount > 0 and full > 0:
            width = amount / full
            shapes.append(
                tag("rect", x=f"{start:.4f}", width=f"{width:.4f}", height="1", fill=colour)
            )
            start += width
    return _canvas(shapes, width_px, BAR_PX)


def legend(labels: Iterable[tuple[str, str]]) -> Element:
    keys = (
        tag("span", tag("span", "■ ", style=f"color:{colour}"), label, style="margin-right:1.5em")
        for label, colour in labels
    )
    return tag("div", *keys)


def split(parts: Iterable[tuple[str, float | None, str]], write: Callable[[float], str]) -> Element:
    """A whole as its named parts, with their colours."""
    known = [(label, amount, colour) for label, amount, colour in parts if amount and amount > 0]
    whole = sum(amount for _, amount, _ in known)
    return tag(
        "div",
        bar(((amount, colour) for _, amount, colour in known), whole, WIDE_PX),
        legend((f"{label} {write(amount)}", colour) for label, amount, colour in known),
    )


def bytes_over_time(
    times_ns: Sequence[int], layers: Sequence[tuple[str, Sequence[int]]]
) -> Element:
    """Named layers, stacked from the bottom. Each has a value for each of equally wide columns."""
    totals = [0] * len(times_ns)
    tops = []
    for _, values in layers:
        totals = [below + value for below, value in zip(totals, values, strict=True)]
        tops.append(totals)
    highest = max([1, *totals])

    def area(top: Sequence[int], colour: str) -> Element:
        stairs = (f"V{1 - y / highest:.3f}H{(x + 1) / len(top):.3f}" for x, y in enumerate(top))
        return tag("path", d=f"M0 1{''.join(stairs)}V1Z", fill=colour)

    areas = [area(top, colour) for top, colour in zip(tops, cycle(SERIES))]
    axis = (tag("span", units.duration(time)) for time in (times_ns[0], times_ns[-1]))
    return tag(
        "div",
        tag("div", muted(units.size(highest))),
        _canvas(reversed(areas), WIDE_PX, AREA_PX),
        tag(
            "div",
            *axis,
            style=f"display:flex;justify-content:space-between;max-width:{WIDE_PX}px;opacity:0.7",
        ),
        legend((label, colour) for (label, _), colour in zip(layers, cycle(SERIES))),
    )
