"""The program's JSON as tables and plots. They show its figures, and work out none of their own."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from warpglass._notebook import plots, units
from warpglass._notebook.markup import (
    MOST_ROWS,
    Column,
    Content,
    Row,
    figure,
    heading,
    muted,
    name,
    notes,
    page,
    table,
    tag,
)

MOST_EXAMPLES = 5


def _place(location: Row | None) -> Content:
    if not location:
        return None
    return name(f"{os.path.basename(location['file'])}:{location['line']}", location["file"])


def _bars(rows: Sequence[Row], key: str, colour: Callable[[Row], str] | None = None) -> Column:
    longest = max((row[key] for row in rows), default=0)
    return Column(
        "", lambda row: plots.bar([(row[key], colour(row) if colour else plots.BLUE)], longest)
    )


def _findings(found: Sequence[Row]) -> Content:
    def words(row: Row) -> Content:
        assumes = row.get("assumes")
        return tag(
            "div",
            tag("div", tag("b", row["title"]), " ", muted(row["rule"])),
            tag("div", row["detail"]),
            tag("div", tag("i", row["advice"])),
            muted(f"Assumes that {assumes}.") if assumes else None,
            style="max-width:44em;white-space:normal",
        )

    def gain(row: Row) -> Content:
        if (saving_ns := row["saving_ns"]) is None:
            return None
        phrase = row.get("gain") or f"saves about {units.duration(saving_ns)}"
        largest = max(each["saving_ns"] or 0 for each in found)
        return tag("div", tag("div", phrase), plots.bar([(saving_ns, plots.GREEN)], largest))

    place = Column("Line", lambda row: _place(row["location"]))
    return table(found, [Column("Finding", words), place, Column("Gain", gain)], len(found))


def findings_page(found: Sequence[Row]) -> str:
    return page(_findings(found) if found else tag("p", "No findings."))


def _time_split(analysis: Row) -> Content:
    if not (floor := analysis.get("steady_floor")):
        return None
    # The floor is given both for a step and for the whole steady state, as its other parts are.
    is_by_step = bool(analysis["floor_ns"] and floor["floor_ns"])
    scale = analysis["floor_ns"] / floor["floor_ns"] if is_by_step else 1
    parts = [
        ("floor", scale * floor["floor_ns"], plots.BLUE),
        ("GPU work above it", scale * floor["busy_above_ns"], plots.ORANGE),
        ("GPU idle", scale * floor["idle_ns"], plots.GREY),
    ]
    whole = units.duration(sum(amount for _, amount, _ in parts))
    title = f"A step of {whole}" if is_by_step else f"A steady state of {whole}"
    return tag("div", tag("div", title), plots.split(parts, units.duration))


def analysis_page(analysis: Row) -> str:
    """A brief analysis lacks some of the keys."""
    gpus = sorted({device["name"] for device in analysis.get("devices", []) if device["name"]})
    kernels = analysis.get("kernels", [])
    job = analysis.get("job")
    limit = analysis.get("limit") or analysis["verdict"]
    return page(
        heading(analysis["command"], *gpus),
        _job_limit(job) if job else None,
        _time_split(analysis),
        None if job and limit == job["limit"]["sentence"] else tag("p", limit),
        notes(analysis["caveats"]),
        _findings(analysis["findings"]),
        table(
            analysis["what_if"],
            [Column("What if", lambda row: row["question"]), figure("Gain", "gain")],
        ),
        table(
            kernels,
            [
                Column("Kernel", lambda row: name(row["short_name"], row["name"])),
                _bars(kernels, "total_ns"),
                figure("Time in all", "total_ns", units.duration),
                figure("Floor", "floor_ns", units.duration),
                figure("Launches", "launches", units.count),
            ],
            MOST_EXAMPLES,
        ),
    )


def _row_name(row: Row) -> Content:
    """A kernel's detail is its full name. Others say what a module or a line is."""
    if row["by"] == "kernel" or not row["detail"] or row["detail"] in row["name"]:
        return name(row["name"], row["detail"])
    return tag("span", name(row["name"]), " ", muted(name(row["detail"])))


def breakdown_page(rows: Sequence[Row], account: Row) -> str:
    named = [row for row in rows if row["kind"] == "named"]
    shown = named[:MOST_ROWS] + [row for row in rows if row["kind"] != "named"]
    if rest := named[MOST_ROWS:]:
        sums = {key: sum(row[key] for row in rest) for key in ("time_ns", "share")}
        others = dict.fromkeys(rest[0]) | sums | {"name": f"{len(rest):,} more", "kind": "others"}
        shown.insert(MOST_ROWS, others)
    step = units.duration(account["step_ns"])
    columns = [
        Column(rows[0]["by"].capitalize() if rows else "", _row_name),
        _bars(shown, "time_ns", lambda row: plots.BLUE if row["kind"] == "named" else plots.GREY),
        figure("Time", "time_ns", units.duration),
        figure("Share", "share", units.share),
        figure("Compute", "flops_per_second", lambda rate: units.scaled(rate, "FLOP/s")),
        figure("Memory", "bytes_per_second", lambda rate: f"{units.size(rate)}/s"),
        figure("Of peak", "share_of_peak", units.share),
        Column("Bound", lambda row: row["bound"]),
    ]
    return page(
        heading(
            account["gpu"],
            f"a step of {step}" if account["steps"] else step,
            None if account["mfu"] is None else f"MFU {units.share(account['mfu'])}",
        ),
        notes(account["caveats"]),
        table(shown, columns, len(shown)),
    )


def memory_page(owners: Sequence[Row], account: Row) -> str:
    timeline = account["timeline"]
    layers = [(kind["name"], kind["bytes"]) for kind in timeline["kinds"]]
    capacity = f" of {units.size(account['gpu_bytes'])}" if account["gpu_bytes"] else ""
    columns = [
        Column(f"{owners[0]['by'].capitalize()} at the peak" if owners else "", _row_name),
        _bars(owners, "bytes"),
        figure("Size", "bytes", units.size),
        figure("Share", "share", units.share),
        figure("Blocks", "blocks", units.count),
    ]
    return page(
        heading(account["gpu"], f"peak {units.size(account['peak_bytes'])}{capacity}"),
        plots.bytes_over_time(timeline["time_ns"], layers) if layers else None,
        _findings([account["finding"]] if account["finding"] else []),
        table(owners, columns),
    )


def _job_limit(job: Row) -> Content:
    limit = job["limit"]
    parts = [
        ("compute", limit["compute_ns"], plots.BLUE),
        ("copies", limit["copy_ns"], plots.GREEN),
        ("communication", limit["communication_ns"], plots.ORANGE),
        ("waiting", limit["waiting_ns"], plots.RED),
        ("idle", limit["idle_ns"], plots.GREY),
    ]
    return tag("div", heading(limit["sentence"]), plots.split(parts, units.duration))


def _times(*titles: str) -> list[Column]:
    return [figure(title, f"{title} (ns)", units.duration) for title in titles]


def job_page(job: Row) -> str:
    colours = {
        "Compute": plots.BLUE,
        "Copies": plots.GREEN,
        "Exposed": plots.ORANGE,
        "Idle": plots.GREY,
    }
    ranks = job["ranks"]
    if len(ranks) > MOST_ROWS:
        ranks = sorted(ranks, key=lambda row: -row["Late (ns)"])
    longest = max(row["Wall (ns)"] for row in ranks)

    def time_bar(row: Row) -> Content:
        return plots.bar(((row[f"{part} (ns)"], hue) for part, hue in colours.items()), longest)

    def uneven(kind: str) -> Content:
        rows = [row for row in job["compute"] if row["By"] == kind and row["Excess (ns)"] > 0]
        part = Column(kind.capitalize(), lambda row: name(row["Name"]))
        figures = [*_times("Excess", "Median", "Max"), figure("Max Rank", "Max Rank")]
        return table(rows, [part, _bars(rows, "Excess (ns)"), *figures], MOST_EXAMPLES)

    rank_columns = [figure("Rank", "Rank"), figure("Host", "Host"), Column("", time_bar)]
    collective_columns = [
        Column("Operation", lambda row: row["Operation"]),
        figure("Size", "Size (byte)", units.size),
        figure("Count", "Count", units.count),
        *_times("Time", "Exposed", "Waiting", "Transfer"),
        figure("Bus Bandwidth", "Bus Bandwidth (GB/s)", lambda rate: f"{units.size(rate * 1e9)}/s"),
    ]
    return page(
        _job_limit(job),
        notes(job["caveats"]),
        _findings(job["findings"]),
        table(ranks, rank_columns + _times(*colours, "Waiting", "Late")),
        uneven("module"),
        uneven("kernel"),
        table(job["collectives"], collective_columns),
    )


def viewer_page(exported: str, height_px: int) -> str:
    """The page travels inside the output, so the browser needs no way to the kernel's machine."""
    frame = tag(
        "iframe",
        plots.UNTRUSTED,
        srcdoc=exported,
        # Without allow-same-origin, it cannot reach the notebook or its server.
        sandbox="allow-scripts",
        title="Warpglass",
        style=f"width:100%;height:{height_px}px;border:1px solid {plots.GREY}",
    )
    return page(frame)
