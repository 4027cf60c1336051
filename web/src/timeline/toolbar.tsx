/** Above the timeline: search, ways to zoom, and what was not recorded. */
import type { ComponentChildren } from "preact";
import { get, useReply } from "../api/client";
import type { EventList } from "../api/timeline";
import { Fact, Sentence } from "../components/basics";
import { Search } from "../components/controls";
import { plural } from "../format";
import { useKeys, useSettled } from "../hooks";
import { around, hull } from "../spans";
import type { Source } from "./rows";
import type { TimelineState } from "./state";
import { gpuExtent } from "./tracks";

const ALL_LISTINGS = "gpu,calls,ranges";

const RECORDED_BY: [string, RegExp, string][] = [
  ["GPU work", /^stream\//, "`-t cuda`"],
  ["NVTX ranges", /\/ranges\//, "`-t nvtx`, or --pytorch for PyTorch's operators"],
  ["OS calls", /\/calls\/os$/, "`-t osrt`"],
  ["Library calls", /\/calls\/(?!os$|cuda$)/, "`-t cublas,cudnn,nccl,mpi`"],
  ["Thread states and cores", /^thread\/\d+\/state$/, "--cpuctxsw=process-tree"],
  ["CPU samples", /\/samples$/, "--sample=process-tree"],
  ["GPU metrics", /\/metrics\/(?!allocated_|pytorch_)/, "--gpu-metrics-devices=all"],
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
          <Fact name={part}>
            <Sentence text={flag} />
          </Fact>
        ))}
      </dl>
    </details>
  );
}

export function Toolbar({
  state,
  children,
}: {
  state: TimelineState;
  children?: ComponentChildren;
}) {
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
