/** Above the rows: the whole run in small, and the time axis. */
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { formatDuration } from "../format";
import { prepareCanvas } from "../hooks";
import { usePalette } from "../theme";
import { spanText } from "../url_state";
import { followDrag } from "./drag";
import { drawLane, drawRuler, Scale } from "./draw";
import { dataKey, usePictures } from "./pictures";
import { summaryLanes } from "./rows";
import { panned, type TimelineState } from "./state";

const MINIMAP_HEIGHT = 26;
const RULER_HEIGHT = 22;

function between(a: number, b: number) {
  return { start: Math.min(a, b), end: Math.max(a, b) };
}

export function Minimap({ state, width }: { state: TimelineState; width: number }) {
  const { sources, tree, bounds, view } = state;
  const canvas = useRef<HTMLCanvasElement>(null);
  const palette = usePalette();
  const scale = new Scale(bounds, width);
  const lanes = useMemo(() => summaryLanes(tree, MINIMAP_HEIGHT), [tree]);
  const pictures = usePictures(sources, lanes, bounds, width, "");

  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current!, { width, height: MINIMAP_HEIGHT });
    for (const lane of lanes) {
      const data = pictures.lanes.get(dataKey(lane));
      const shifted = scale.shifted(sources[lane.row.node.source]!.offset);
      if (data)
        drawLane({ context, palette, scale: shifted }, lane.track, data, lane.y, lane.height);
    }
    const left = scale.x(view.start);
    const right = Math.max(left + 2, scale.x(view.end));
    context.fillStyle = palette.band;
    context.globalAlpha = 0.7;
    context.fillRect(0, 0, left, MINIMAP_HEIGHT);
    context.fillRect(right, 0, width, MINIMAP_HEIGHT);
    context.globalAlpha = 1;
    context.strokeStyle = palette.text;
    context.strokeRect(
      Math.round(left) + 0.5,
      0.5,
      Math.round(right - left) - 1,
      MINIMAP_HEIGHT - 1,
    );
  });

  const onPointerDown = (down: PointerEvent) => {
    const time = scale.time(down.offsetX);
    const isZoomed = view.end - view.start < 0.9 * (bounds.end - bounds.start);
    const holdsView = isZoomed && time >= view.start && time <= view.end;
    followDrag(down, {
      move: (dx) =>
        state.changeView(() =>
          holdsView
            ? panned(view, dx * scale.nsPerPixel)
            : between(time, time + dx * scale.nsPerPixel),
        ),
      click: () => state.changeView(() => panned(view, time - (view.start + view.end) / 2)),
    });
  };
  return (
    <div class="strip">
      <span>Whole run</span>
      <canvas
        ref={canvas}
        class="minimap"
        title="Drag to choose what is in view"
        onPointerDown={onPointerDown}
      />
    </div>
  );
}

export function Ruler({ state, scale }: { state: TimelineState; scale: Scale }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const palette = usePalette();
  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current!, { width: scale.width, height: RULER_HEIGHT });
    drawRuler({ context, palette, scale }, RULER_HEIGHT, state.span);
  });
  const onPointerDown = (down: PointerEvent) => {
    const time = scale.time(down.offsetX);
    followDrag(down, {
      move: (dx) =>
        state.set({ span: spanText(between(time, time + dx * scale.nsPerPixel)), tab: "span" }),
      click: () => state.set({ span: null }),
    });
  };
  return (
    <div class="strip">
      <span>{formatDuration(scale.view.end - scale.view.start)} in view</span>
      <canvas
        ref={canvas}
        class="ruler"
        title="Drag to select a span"
        onPointerDown={onPointerDown}
      />
    </div>
  );
}
