/** What lies under the pointer. */
import type { ComponentChildren } from "preact";
import { get } from "../api/client";
import type { EventList, Slice } from "../api/timeline";
import { formatDuration, formatPercent, formatTime, plural } from "../format";
import { curveTitle, curveValue } from "./curves";
import { coverage, Scale } from "./draw";
import { dataKey, type Pictures } from "./pictures";
import type { PlacedLane, Source } from "./rows";

// How many pixels beside a thin event still count as on it.
const REACH = 3;

export interface Hit {
  lane: PlacedLane;
  report: string;
  /** In the source's own time. */
  time: number;
  nsPerPixel: number;
  slice?: Slice;
}

export function hitAt(
  sources: Source[],
  lanes: PlacedLane[],
  pictures: Pictures,
  scale: Scale,
  x: number,
  y: number,
): Hit | undefined {
  const lane = lanes.findLast((each) => y >= each.y && y < each.y + each.height);
  if (!lane) return undefined;
  const { report, offset } = sources[lane.row.node.source]!;
  const hit: Hit = { lane, report, time: scale.time(x) - offset, nsPerPixel: scale.nsPerPixel };
  let nearest = REACH * scale.nsPerPixel;
  for (const slice of lane.track.style === "coverage"
    ? []
    : (pictures.lanes.get(dataKey(lane))?.slices ?? [])) {
    const distance = Math.max(0, slice.start - hit.time, hit.time - slice.end);
    if (distance < nearest) [nearest, hit.slice] = [distance, slice];
  }
  return hit;
}

/** The address of the event that a click means: of several, the longest under the pointer. */
export async function pickEvent({
  lane,
  report,
  time,
  nsPerPixel,
  slice,
}: Hit): Promise<string | undefined> {
  if (!slice) return undefined;
  const shown = `${lane.lane}.${slice.index}`;
  if (slice.end - slice.start <= 2 * nsPerPixel || slice.count === 1) return shown;
  const [start, end] = [Math.floor(time - nsPerPixel), Math.ceil(time + nsPerPixel)];
  const near = await get<EventList>("events", {
    report,
    start,
    end,
    tracks: lane.track.id,
    order: "longest",
    limit: 100,
  });
  return near.events.find((event) => event.ref.startsWith(`${lane.lane}.`))?.ref ?? shown;
}

export function describeHit(
  { lane, time, nsPerPixel, slice }: Hit,
  pictures: Pictures,
): ComponentChildren {
  const { track } = lane;
  const data = pictures.lanes.get(dataKey(lane));
  if (!data) return null;
  if (track.style === "curve") {
    const at = data.points.findLastIndex((value, index) => index % 3 === 0 && value <= time);
    return at < 0 ? null : `${curveTitle(track)}: ${curveValue(track, data.points[at + 1]!)}`;
  }
  if (track.style === "coverage") {
    const [share = 0] = coverage(
      new Scale({ start: time, end: time + nsPerPixel }, 1),
      data.slices,
    );
    return `${track.title}: ${formatPercent(Math.min(100, share * 100))}`;
  }
  if (!slice) return null;
  const length = formatDuration(slice.end - slice.start);
  return (
    <>
      <strong>{slice.name.label}</strong>
      {slice.name.full && <p class="muted clamped">{slice.name.full}</p>}
      <p>
        {slice.count > 1
          ? `and ${plural(slice.count - 1, "other event")} in ${length}`
          : `${slice.end > slice.start ? `${length} ` : ""}at ${formatTime(slice.start)}`}
      </p>
    </>
  );
}
