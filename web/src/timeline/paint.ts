/** Paints the board: its rows, the selected span, and the selected event with its arrows. */
import { laneOf, type LinkedEvent, type TimelineEvent } from "../api/timeline";
import { eventColor } from "../colors";
import {
  type Box,
  drawArrow,
  drawLane,
  drawTag,
  outline,
  type Pen,
  shadeSpan,
  ticksOf,
} from "./draw";
import { dataKey, type Pictures } from "./pictures";
import { laneY, type PlacedLane, type Row, rowOf, rowY, type Source } from "./rows";
import type { TimelineState } from "./state";

interface Scene {
  state: TimelineState;
  rows: Row[];
  lanes: PlacedLane[];
  pictures: Pictures;
  scroll: number;
  height: number;
}

export function paintLanes(
  pen: Pen,
  sources: Source[],
  lanes: PlacedLane[],
  pictures: Pictures,
): void {
  for (const lane of lanes) {
    const data = pictures.lanes.get(dataKey(lane));
    const scale = pen.scale.shifted(sources[lane.row.node.source]!.offset);
    if (data) drawLane({ ...pen, scale }, lane.track, data, lane.y, lane.height);
  }
}

function paintRows(
  pen: Pen,
  { state, rows, lanes, pictures, scroll }: Scene,
  pinned: boolean,
): void {
  const { context, palette, scale } = pen;
  for (const row of rows.filter((each) => each.pinned === pinned)) {
    const y = rowY(row, scroll);
    context.fillStyle = row.node.track.style === "group" ? palette.band : palette.surface;
    context.fillRect(0, y, scale.width, row.height);
    context.fillStyle = palette.line;
    context.globalAlpha = 0.5;
    context.fillRect(0, y + row.height - 1, scale.width, 1);
    for (const time of ticksOf(scale).times)
      context.fillRect(Math.round(scale.x(time)), y, 1, row.height);
    context.globalAlpha = 1;
  }
  paintLanes(
    pen,
    state.sources,
    lanes.filter(({ row }) => row.pinned === pinned),
    pictures,
  );
}

function paintSelection(pen: Pen, { state, scroll, height }: Scene, event: TimelineEvent): void {
  const { layout, view, links } = state;
  const { source } = state.selected!;
  // An event whose row is scrolled away is shown at the nearer edge, where its arrow can end.
  const place = (each: TimelineEvent): Box | undefined => {
    const node = state.nodeOf(source, each.ref);
    const row = rowOf(layout, node);
    if (!row) return undefined;
    const y = laneY(row, laneOf(each.ref), scroll);
    const kept = row.pinned
      ? y
      : Math.max(layout.pinnedHeight + 1, Math.min(y, height - row.laneHeight - 1));
    const isAway = Math.abs(kept - y) > row.laneHeight / 2;
    const box = { ...state.onScreen(source, each), y: isAway ? kept : y, height: row.laneHeight };
    if (isAway) {
      const where = `${y < kept ? "↑" : "↓"} ${node!.track.place || node!.title}`;
      drawTag(pen, box, eventColor(each.name), `${where}: ${each.name.label}`);
    }
    return box;
  };
  const matters = (link: LinkedEvent) => {
    const { start, end } = state.onScreen(source, link);
    return link.decisive || link.relation === "launch" || (end >= view.start && start <= view.end);
  };
  const box = place(event);
  if (!box) return;
  for (const link of [...(links?.causes ?? []), ...(links?.effects ?? [])].filter(matters)) {
    const other = place(link);
    if (!other) continue;
    outline(pen, other, 1);
    if (links!.causes.includes(link)) drawArrow(pen, other, box);
    else if (link.relation !== "path") drawArrow(pen, box, other);
  }
  outline(pen, box, 2);
}

export function paintBoard(pen: Pen, scene: Scene): void {
  const { layout, span, details } = scene.state;
  paintRows(pen, scene, false);
  paintRows(pen, scene, true);
  pen.context.fillStyle = pen.palette.muted;
  if (layout.pinnedHeight) pen.context.fillRect(0, layout.pinnedHeight - 1, pen.scale.width, 1);
  if (span) shadeSpan(pen, span, scene.height);
  if (details.data) paintSelection(pen, scene, details.data);
}
