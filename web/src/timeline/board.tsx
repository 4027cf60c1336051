/** The rows: their labels, and the canvas with what the pointer does on it. */
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { laneOf, type TimelineEvent } from "../api/timeline";
import { Note } from "../components/basics";
import { hideTooltip, showTooltip } from "../components/tooltip";
import { prepareCanvas, useKeys, useSize } from "../hooks";
import { usePalette } from "../theme";
import { around, spanText } from "../url_state";
import {
  type Box,
  drawArrow,
  drawLane,
  outline,
  type Pen,
  Scale,
  shadeSpan,
  ticksOf,
} from "./draw";
import { Minimap, Ruler } from "./header";
import { describeHit, type Hit, hitAt, pickEvent } from "./hits";
import { RowLabel } from "./labels";
import { dataKey, usePictures } from "./pictures";
import { laneY, type Row, rowOf, rowY, visibleLanes, visibleRows } from "./rows";
import { panned, type TimelineState, zoomed } from "./state";
import { followDrag } from "./drag";

const LABEL_WIDTH = 250;

export function Board({ state }: { state: TimelineState }) {
  const { sources, layout, view, selected } = state;
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const pointerX = useRef<number | null>(null);
  const { width: fullWidth, height } = useSize(scroller);
  const [scroll, setScroll] = useState(0);
  const palette = usePalette();
  const width = Math.max(1, fullWidth - LABEL_WIDTH);
  const scale = new Scale(view, width);
  const rows = visibleRows(layout, scroll, height);
  const lanes = visibleLanes(rows, scroll, height);
  const pictures = usePictures(sources, lanes, view, fullWidth && width, state.search);

  const boxOf = (event: TimelineEvent): Box | undefined => {
    const row = rowOf(layout, state.nodeOf(selected!.source, event.ref));
    if (!row) return undefined;
    const y = laneY(row, laneOf(event.ref), scroll);
    return { ...state.onScreen(selected!.source, event), y, height: row.laneHeight };
  };

  const drawRows = (pen: Pen, some: Row[]) => {
    const { context } = pen;
    for (const row of some) {
      context.fillStyle = row.node.track.style === "group" ? palette.band : palette.surface;
      context.fillRect(0, rowY(row, scroll), width, row.height);
      context.fillStyle = palette.line;
      context.globalAlpha = 0.5;
      context.fillRect(0, rowY(row, scroll) + row.height - 1, width, 1);
      for (const time of ticksOf(scale).times) {
        context.fillRect(Math.round(scale.x(time)), rowY(row, scroll), 1, row.height);
      }
      context.globalAlpha = 1;
    }
    for (const lane of lanes.filter(({ row }) => some.includes(row))) {
      const data = pictures.lanes.get(dataKey(lane));
      const shifted = scale.shifted(sources[lane.row.node.source]!.offset);
      if (data) drawLane({ ...pen, scale: shifted }, lane.track, data, lane.y, lane.height);
    }
  };

  const drawSelection = (pen: Pen, box: Box) => {
    for (const [events, isCause] of [
      [state.links?.causes, true],
      [state.links?.effects, false],
    ] as const) {
      for (const event of events ?? []) {
        const other = boxOf(event);
        if (
          !other ||
          (!event.decisive &&
            event.relation !== "launch" &&
            (other.end < view.start || other.start > view.end))
        )
          continue;
        outline(pen, other, 1);
        drawArrow(pen, isCause ? other : box, isCause ? box : other);
      }
    }
    outline(pen, box, 2);
  };

  useLayoutEffect(() => {
    const pen = { context: prepareCanvas(canvas.current!, { width, height }), palette, scale };
    drawRows(
      pen,
      rows.filter((row) => !row.pinned),
    );
    drawRows(
      pen,
      rows.filter((row) => row.pinned),
    );
    pen.context.fillStyle = palette.muted;
    if (layout.pinnedHeight) pen.context.fillRect(0, layout.pinnedHeight - 1, width, 1);
    if (state.span) shadeSpan(pen, state.span, height);
    const box = state.details.data && boxOf(state.details.data);
    if (box) drawSelection(pen, box);
  });

  const selectedRow = rowOf(layout, selected?.node);
  useEffect(() => {
    if (!selectedRow || selectedRow.pinned || !height) return;
    const y = laneY(selectedRow, laneOf(selected!.ref), scroll);
    if (y < layout.pinnedHeight || y + selectedRow.laneHeight > height) {
      scroller.current!.scrollTop += y - (layout.pinnedHeight + height) / 2;
    }
  }, [selected?.ref, selectedRow?.node.key, height]);

  const timeIn = (current: typeof view, x: number) => new Scale(current, width).time(x);
  const zoom = (factor: number) =>
    state.changeView((current) =>
      zoomed(current, factor, timeIn(current, pointerX.current ?? width / 2)),
    );
  const pan = (pixels: number) =>
    state.changeView((current) =>
      panned(current, (pixels * (current.end - current.start)) / width),
    );

  useKeys((key, { shiftKey }) => {
    const pace = shiftKey ? 3 : 1;
    const action = new Map([
      ["w", () => zoom(0.75 ** pace)],
      ["s", () => zoom(0.75 ** -pace)],
      ["a", () => pan((-width * pace) / 10)],
      ["d", () => pan((width * pace) / 10)],
    ]).get(key.toLowerCase());
    action?.();
    return action !== undefined;
  });

  const onWheel = (event: WheelEvent) => {
    if (event.altKey) return;
    event.preventDefault();
    hideTooltip();
    pointerX.current = event.offsetX;
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      pan((event.deltaX || event.deltaY) * pixels);
    } else {
      zoom(Math.exp(event.deltaY * pixels * (event.ctrlKey ? 0.01 : 0.003)));
    }
  };

  const hitOf = (event: MouseEvent): Hit | undefined =>
    hitAt(sources, lanes, pictures, scale, event.offsetX, event.offsetY);

  const onPointerDown = (down: PointerEvent) => {
    const hit = hitOf(down);
    const anchor = scale.time(down.offsetX);
    hideTooltip();
    followDrag(down, {
      move(dx, dy) {
        if (down.shiftKey) {
          const other = anchor + dx * scale.nsPerPixel;
          state.set({
            span: spanText({ start: Math.min(anchor, other), end: Math.max(anchor, other) }),
            tab: "span",
          });
        } else {
          state.changeView(() => panned(view, -dx * scale.nsPerPixel));
          scroller.current!.scrollTop = scroll - dy;
        }
      },
      async click() {
        const ref = hit && (await pickEvent(hit));
        if (ref) state.select(hit.lane.row.node.source, ref);
        else state.set({ event: null });
      },
    });
  };

  const onPointerMove = (event: PointerEvent) => {
    pointerX.current = event.offsetX;
    const hit = event.buttons ? undefined : hitOf(event);
    const description = hit && describeHit(hit, pictures);
    canvas.current!.style.cursor = hit?.slice ? "pointer" : "";
    if (description) showTooltip(event, description);
    else hideTooltip();
  };

  const onDoubleClick = (event: MouseEvent) => {
    const hit = hitOf(event);
    if (hit?.slice)
      state.changeView(() => around(state.onScreen(hit.lane.row.node.source, hit.slice!), 0.1));
  };

  return (
    <div
      class="board"
      aria-busy={!pictures.current}
      style={{ "--label-width": `${LABEL_WIDTH}px` }}
    >
      <Minimap state={state} width={width} />
      <Ruler state={state} scale={scale} />
      {pictures.error && <Note kind="error" text={pictures.error} />}
      <div
        class="rows"
        ref={scroller}
        onScroll={(event) => setScroll(event.currentTarget.scrollTop)}
      >
        <div style={{ height: `${Math.max(layout.height, height)}px` }}>
          <div class="window" style={{ height: `${height}px` }}>
            {rows.map((row) => (
              <RowLabel key={row.node.key} state={state} row={row} y={rowY(row, scroll)} />
            ))}
            <canvas
              ref={canvas}
              role="img"
              aria-label="Timeline. The event table below lists what it shows."
              onWheel={onWheel}
              onPointerDown={onPointerDown}
              onPointerMove={onPointerMove}
              onPointerLeave={() => ((pointerX.current = null), hideTooltip())}
              onDblClick={onDoubleClick}
            />
          </div>
        </div>
      </div>
    </div>
  );
}
