/** The timeline of one report, or of two on one axis. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { get, type Reply, useReply } from "../api/client";
import type { EventList, TrackList } from "../api/timeline";
import { Loaded, Note, Search, Sentence } from "../components/basics";
import { plural } from "../format";
import { useKeys, useSettled } from "../hooks";
import { around, type Span, useParam } from "../url_state";
import { Board } from "./board";
import { Panel } from "./panel";
import type { Source } from "./rows";
import { type TimelineState, useTimelineState } from "./state";

/** A report's tracks: first the recorded ones, and then with those that analysis adds. */
export function useTracks(report: string): Reply<TrackList> & { note?: string } {
  const anyway = useParam("anyway");
  const recorded = useReply<TrackList>("tracks", { report });
  const derived = useReply<TrackList>(
    "tracks",
    recorded.data ? { report, layer: "derived", anyway } : null,
  );
  const data = useMemo(
    () =>
      recorded.data && {
        ...recorded.data,
        tracks: [...recorded.data.tracks, ...(derived.data?.tracks ?? [])],
      },
    [recorded.data, derived.data],
  );
  return {
    data,
    error: recorded.error,
    note: derived.data ? undefined : (derived.error ?? "Finding idle gaps and the critical path…"),
  };
}

/** From the first work on any GPU to the last. */
export function gpuExtent({ tracks, offset }: Omit<Source, "report">): Span | undefined {
  const streams = tracks.filter((track) => track.listing === "gpu");
  if (!streams.length) return undefined;
  return {
    start: offset + Math.min(...streams.map((track) => track.first)),
    end: offset + Math.max(...streams.map((track) => track.last)),
  };
}

export function hull(spans: Span[]): Span {
  return {
    start: Math.min(...spans.map((span) => span.start)),
    end: Math.max(...spans.map((span) => span.end)),
  };
}

const ALL_LISTINGS = "gpu,calls,ranges";

const RECORDED_BY: [string, RegExp, string][] = [
  ["GPU work", /^stream\//, "`-t cuda`"],
  ["NVTX ranges", /\/ranges\//, "`-t nvtx`, or --pytorch for PyTorch's operators"],
  ["OS calls", /\/calls\/os$/, "`-t osrt`"],
  ["Library calls", /\/calls\/(?!os$|cuda$)/, "`-t cublas,cudnn,nccl,mpi`"],
  ["Thread states and cores", /^thread\/\d+\/state$/, "--cpuctxsw=process-tree"],
  ["CPU samples", /\/samples$/, "--sample=process-tree"],
  ["GPU metrics", /\/metrics\/(?!.*allocated|.*reserved)/, "--gpu-metrics-devices=all"],
];

function NotRecorded({ source }: { source: Source }) {
  const missing = RECORDED_BY.filter(
    ([, key]) => !source.tracks.some((track) => key.test(track.key)),
  );
  if (!missing.length) return null;
  return (
    <details class="popover">
      <summary>Not in this report ({missing.length})</summary>
      <dl>
        {missing.map(([part, , flag]) => (
          <>
            <dt>{part}</dt>
            <dd>
              <Sentence text={flag} />
            </dd>
          </>
        ))}
      </dl>
    </details>
  );
}

function Toolbar({ state, children }: { state: TimelineState; children?: ComponentChildren }) {
  const { sources, selected } = state;
  const source = selected?.source ?? 0;
  const query = { report: sources[source]!.report, tracks: ALL_LISTINGS, limit: 1 };
  const search = useSettled(state.search);
  const matches = useReply<EventList>("events", search ? { ...query, search } : null).data;

  const step = async (backwards: boolean, tracks: string, pattern: string) => {
    const request = { ...query, tracks, search: pattern, order: backwards ? "backwards" : "" };
    let [event] = (await get<EventList>("events", { ...request, past: selected?.ref ?? "" }))
      .events;
    if (!event && pattern) [event] = (await get<EventList>("events", request)).events;
    if (event) state.reveal(source, event);
  };
  const stepMatch = (backwards: boolean) =>
    state.search && step(backwards, ALL_LISTINGS, state.search);
  const stepTrack = (backwards: boolean) =>
    selected?.node && step(backwards, `${selected.node.track.id}`, "");
  const gpuWork = sources.map(gpuExtent).filter((span) => span !== undefined);
  const focus = state.details.data ? state.onScreen(source, state.details.data) : state.span;
  const showAll = () => state.changeView(() => state.bounds);
  const showGpu = () => gpuWork.length && state.changeView(() => around(hull(gpuWork), 0.02));
  const showFocus = () => focus && state.changeView(() => around(focus, 0.2));

  useKeys((key) => {
    const action = new Map<string, () => unknown>([
      ["0", showAll],
      ["g", showGpu],
      ["f", showFocus],
      ["n", () => stepMatch(false)],
      ["N", () => stepMatch(true)],
      ["ArrowRight", () => stepTrack(false)],
      ["ArrowLeft", () => stepTrack(true)],
      ["Escape", () => state.set({ event: null, span: null })],
    ]).get(key);
    action?.();
    return action !== undefined && key !== "Escape";
  });

  return (
    <div class="toolbar">
      <Search
        label="Search the timeline"
        value={state.search}
        onChange={(next) => state.set({ search: next })}
        onEnter={stepMatch}
      />
      {matches && (
        <>
          <span class="muted">
            {plural(matches.total, "match", "matches")}
            {matches.plainText && " as plain text"}
          </span>
          <button
            title="Previous match (Shift+N)"
            aria-label="Previous match"
            onClick={() => stepMatch(true)}
          >
            ‹
          </button>
          <button title="Next match (N)" aria-label="Next match" onClick={() => stepMatch(false)}>
            ›
          </button>
        </>
      )}
      <div class="joined">
        <button title="Show the whole run (0)" onClick={showAll}>
          Whole run
        </button>
        <button title="Show all GPU work (G)" disabled={!gpuWork.length} onClick={showGpu}>
          GPU work
        </button>
        <button title="Zoom to the selection (F)" disabled={!focus} onClick={showFocus}>
          Selection
        </button>
      </div>
      {children}
      <span class="spacer" />
      <NotRecorded source={sources[0]!} />
    </div>
  );
}

export function Timeline(props: {
  sources: Source[];
  extent: Span;
  prefix: string;
  firstView?: Span;
  children?: ComponentChildren;
}) {
  const state = useTimelineState(props.sources, props.extent, props.prefix, props.firstView);
  return (
    <div class="timeline">
      <Toolbar state={state}>{props.children}</Toolbar>
      <Board state={state} />
      <Panel state={state} />
    </div>
  );
}

export function TimelinePage({ report }: { report: string }) {
  const reply = useTracks(report);
  const sources = useMemo(
    () => [{ report, offset: 0, tracks: reply.data?.tracks ?? [] }],
    [reply.data],
  );
  return (
    <Loaded reply={reply} waiting="Indexing the timeline…">
      {(list) =>
        list.tracks.length ? (
          <Timeline sources={sources} extent={list} prefix="">
            {reply.note && (
              <span class="muted hint" title={reply.note}>
                {reply.note}
              </span>
            )}
          </Timeline>
        ) : (
          <Note text="This report has no timeline. `warpglass profile APP` records one." />
        )
      }
    </Loaded>
  );
}
