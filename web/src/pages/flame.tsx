/** Flame graphs: summed by stack, or in order of time. */
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { snapshotNotes, useReply } from "../api/client";
import { BLUE, GREY, hashedColor, inkOn, PASTELS, PINK, SERIES, shadeOf, SKY } from "../colors";
import { Loaded, Note, Search, Select, Swatch, Tabs } from "../components/basics";
import { hideTooltip, showTooltip } from "../components/tooltip";
import { formatDuration, formatPercent, formatTime, matcher } from "../format";
import { drawLabel, prepareCanvas, useKeys, useSize } from "../hooks";
import { Scale } from "../timeline/draw";
import { navigate, parseSpan, type Span, spanText, update, useParam } from "../url_state";

interface Frame {
  name: string;
  depth: number;
  start: number;
  total: number;
  /** These are set in a summed graph... */
  type?: string;
  self?: number;
  module?: string;
  file?: string;
  line?: number;
  /** ...and this, a thread or stream, in one in order of time. */
  owner?: string;
}

interface Flame {
  nodes: Frame[];
  hint?: string;
}

const ROW = 19;
const KINDS = { "gpu-nvtx": "GPU by range", gpu: "GPU by stack", cpu: "CPU", waiting: "Waiting" };
const TYPE_COLORS: Record<string, string[]> = {
  native: ["#f0a080", "#f3b98f", "#eecc88"],
  python: ["#66c9ad", "#8fd6b0", "#a9d88c"],
  range: PASTELS,
  call: [PINK],
  gpu: [BLUE, "#3d93cc", SKY],
};

/** The time under the frames that match, counting none twice. */
function matchedTime(frames: Frame[], matches: (name: string) => boolean): number {
  let [sum, covered] = [0, -Infinity];
  for (const { name, start, total } of frames) {
    if (start >= covered && matches(name)) [sum, covered] = [sum + total, start + total];
  }
  return sum;
}

function Graph(props: {
  frames: Frame[];
  view: Span;
  search: string;
  colorOf: (frame: Frame) => string;
}) {
  const { frames, view, search } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(scroller);
  const [scroll, setScroll] = useState(0);
  const scale = new Scale(view, size.width);
  const depth = frames.reduce((most, frame) => Math.max(most, frame.depth), 0) + 1;

  useLayoutEffect(() => {
    const context = prepareCanvas(canvas.current!, size);
    const matches = matcher(search);
    for (const frame of frames) {
      const y = frame.depth * ROW - scroll;
      const [left, right] = [
        Math.max(0, scale.x(frame.start)),
        Math.min(size.width, scale.x(frame.start + frame.total)),
      ];
      if (right <= left || y < -ROW || y > size.height) continue;
      const color = props.colorOf(frame);
      context.globalAlpha = matches(frame.name) ? 1 : 0.25;
      context.fillStyle = color;
      context.fillRect(
        left,
        y,
        right - left > 3 ? right - left - 1 : Math.max(0.5, right - left),
        ROW - 1,
      );
      context.fillStyle = inkOn(color);
      drawLabel(context, frame.name, left + 4, y + ROW / 2, right - left - 8);
    }
  });

  const frameAt = ({ offsetX, offsetY }: MouseEvent) => {
    const [time, row] = [scale.time(offsetX), Math.floor((offsetY + scroll) / ROW)];
    return frames.find(
      ({ depth, start, total }) => depth === row && time >= start && time <= start + total,
    );
  };
  const onPointerMove = (event: PointerEvent) => {
    const frame = frameAt(event);
    if (!frame) return hideTooltip();
    showTooltip(
      event,
      <>
        <strong>{frame.name}</strong>
        <p>
          {formatDuration(frame.total)}
          {frame.owner
            ? ` at ${formatTime(frame.start, 1000)}`
            : ` (${formatPercent((100 * frame.total) / frames[0]!.total)}), ${formatDuration(frame.self!)} of it its own`}
        </p>
        <p class="muted">
          {frame.owner ??
            (frame.file ? `${frame.file}${frame.line ? `:${frame.line}` : ""}` : frame.module)}
        </p>
      </>,
    );
  };
  const onClick = (event: MouseEvent) => {
    const frame = frameAt(event);
    if (frame) navigate({ zoom: spanText({ start: frame.start, end: frame.start + frame.total }) });
  };
  return (
    <div
      class="flame-graph"
      ref={scroller}
      onScroll={(event) => setScroll(event.currentTarget.scrollTop)}
    >
      <div style={{ height: `${Math.max(depth * ROW, size.height)}px` }}>
        <canvas
          ref={canvas}
          role="img"
          aria-label="Flame graph"
          onPointerMove={onPointerMove}
          onPointerLeave={hideTooltip}
          onClick={onClick}
        />
      </div>
    </div>
  );
}

export function FlamePage({ report }: { report: string }) {
  const [asked, order, search, colors] = [
    useParam("flame"),
    useParam("flameorder"),
    useParam("flamesearch"),
    useParam("flamecolor"),
  ];
  const [zoom, span] = [parseSpan(useParam("zoom")), parseSpan(useParam("span"))];
  const isLive = !snapshotNotes();
  const inSpan = useParam("flamespan") && isLive ? span : null;
  // Until one is chosen, the first kind that has its data.
  const first = useReply<Flame>("flame", asked ? null : { report, kind: "gpu" });
  const kind = asked || (first.data?.hint ? "gpu-nvtx" : "gpu");
  const isReady = asked || first.data || first.error;
  const sum = useReply<Flame>("flame", isReady ? { report, kind, ...inSpan } : null);
  const chart = useReply<Flame>(
    "flame-chart",
    isReady && order ? { report, kind, ...((isLive && zoom) || inSpan) } : null,
    true,
  );
  const reply = order ? chart : sum;
  const frames = reply.data?.nodes ?? [];

  const owners = useMemo(
    () => [...new Set(frames.map((frame) => frame.owner!))].sort(),
    [reply.data],
  );
  const byOwner = order && colors !== "name";
  const ownerColor = (owner: string) => SERIES[owners.indexOf(owner) % SERIES.length]!;
  const colorOf = (frame: Frame) =>
    byOwner
      ? shadeOf(ownerColor(frame.owner!), frame.name)
      : hashedColor(frame.name, frame.type ? (TYPE_COLORS[frame.type] ?? [GREY]) : PASTELS);
  const whole = frames.reduce(
    (hull, { start, total }) => ({
      start: Math.min(hull.start, start),
      end: Math.max(hull.end, start + total),
    }),
    { start: Infinity, end: -Infinity },
  );
  useKeys((key) => (key === "0" || key === "Escape") && (update({ zoom: null }), key === "0"));

  return (
    <div class="flame">
      <div class="toolbar">
        <Tabs
          label="Time"
          value={kind}
          options={KINDS}
          onChange={(next) => update({ flame: next, zoom: null })}
        />
        <Tabs
          label="Order"
          value={order}
          options={{ "": "Summed", time: "In time order" }}
          onChange={(next) => update({ flameorder: next, zoom: null })}
        />
        {order && (
          <Select
            label="Colour by"
            value={colors}
            options={[
              ["", kind.startsWith("gpu") ? "Stream" : "Thread"],
              ["name", "Name"],
            ]}
            onChange={(next) => update({ flamecolor: next })}
          />
        )}
        {span && isLive && (
          <Select
            label="Of"
            value={inSpan ? "1" : ""}
            options={[
              ["", "The whole run"],
              ["1", "The timeline's span"],
            ]}
            onChange={(next) => update({ flamespan: next, zoom: null })}
          />
        )}
        <Search
          label="Search frames"
          value={search}
          onChange={(next) => update({ flamesearch: next })}
        />
        {search && !order && whole.end > 0 && (
          <span class="muted">
            {formatPercent((100 * matchedTime(frames, matcher(search))) / whole.end)} matches
          </span>
        )}
        <span class="spacer" />
        <button disabled={!zoom} onClick={() => navigate({ zoom: null })}>
          Zoom out
        </button>
      </div>
      {sum.data?.hint && <Note text={sum.data.hint} />}
      <Loaded reply={reply}>
        {() =>
          whole.end > whole.start ? (
            <Graph frames={frames} view={zoom ?? whole} search={search} colorOf={colorOf} />
          ) : null
        }
      </Loaded>
      {order && whole.end > whole.start && (
        <div class="toolbar bottom">
          <ul class="legend">
            {byOwner &&
              owners.slice(0, SERIES.length).map((owner) => (
                <li>
                  <Swatch color={ownerColor(owner)} />
                  {owner}
                </li>
              ))}
          </ul>
          <span class="spacer" />
          <span class="muted">
            {formatTime((zoom ?? whole).start, 1000)} to {formatTime((zoom ?? whole).end, 1000)}
          </span>
        </div>
      )}
    </div>
  );
}
