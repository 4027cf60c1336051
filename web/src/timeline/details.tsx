/** The selected event: its facts, its causes and effects, and its stack. */
import { type Table, useReply } from "../api/client";
import type { LaunchSummary } from "../api/kernels";
import type { EventDetails, EventName, LinkedEvent } from "../api/timeline";
import { eventColor } from "../colors";
import { Fact, Link, Loaded, Note, Swatch } from "../components/basics";
import { Term } from "../components/tooltip";
import { baseName, formatDuration, formatTime, formatValue, plural, words } from "../format";
import type { TimelineState } from "./state";

const RELATIONS: Record<string, string> = {
  thread: "same thread",
  handoff: "another thread",
  stream: "same stream",
  "default-stream": "default stream",
  "gap-end": "ends the gap",
  path: "recorded event",
};

export function NameWithSwatch({ name }: { name: EventName }) {
  return (
    <>
      <Swatch color={eventColor(name)} />
      {name.label}
    </>
  );
}

function Stack({ report, stack }: { report: string; stack: Table }) {
  return (
    <ol class="stack">
      {stack.rows.map(([, name, module, file, line, isOwn]) => (
        <li
          class={isOwn ? "own" : ""}
          title={`${name}\n${file ? `${file}:${line}` : (module ?? "")}`}
        >
          <span>{name}</span>
          {isOwn && file ? (
            <Link to={{ report, page: "source", launch: "host", file, line: line ?? null }}>
              {baseName(String(file))}:{line}
            </Link>
          ) : (
            <span>{file ? `${baseName(String(file))}:${line}` : module}</span>
          )}
        </li>
      ))}
    </ol>
  );
}

function Links({
  state,
  title,
  events,
}: {
  state: TimelineState;
  title: string;
  events?: LinkedEvent[];
}) {
  if (!events?.length) return null;
  return (
    <>
      <h4>{title}</h4>
      <ul class="links" aria-label={title}>
        {events.map((event) => (
          <li>
            <button
              class="bare"
              title={event.name.full}
              onClick={() => state.reveal(state.selected!.source, event)}
            >
              <NameWithSwatch name={event.name} />
            </button>
            <span class={event.decisive ? "" : "muted"}>
              {RELATIONS[event.relation] ?? event.relation}
              {event.decisive && ", decisive"}
            </span>
          </li>
        ))}
      </ul>
    </>
  );
}

function KernelLinks({ report, event }: { report: string; event: EventDetails }) {
  const name = event.name.full || event.name.label;
  const measured = useReply<LaunchSummary[]>("launches", { report }).data?.filter(
    (each) => each.name === name,
  );
  const shape = event.facts.rows[0] ?? [];
  const launch =
    measured?.find(
      (each) => shape.includes(each.grid.join(" × ")) && shape.includes(each.block.join(" × ")),
    ) ?? measured?.[0];
  const to = {
    report,
    page: "kernels",
    kernel: launch ? null : name,
    launch: launch?.id ?? null,
    line: null,
  };
  return measured ? (
    <Link class="button" to={to}>
      Open kernel
    </Link>
  ) : null;
}

function Facts({ state, event }: { state: TimelineState; event: EventDetails }) {
  const { source, node } = state.selected!;
  const { name, facts, stack } = event;
  const canHaveStack = ["call", "kernel", "copy", "memset", "graph"].includes(name.kind);
  return (
    <>
      <header>
        <h3 title={name.label}>
          <NameWithSwatch name={name} />
        </h3>
        {name.kind === "kernel" && (
          <KernelLinks report={state.sources[source]!.report} event={event} />
        )}
      </header>
      {name.full && <p class="full-name">{name.full}</p>}
      {(event.count ?? 1) > 1 && (
        <Note
          text={`This is the longest of ${plural(event.count!, "event")} that the export holds as one.`}
        />
      )}
      <dl>
        {event.end > event.start && (
          <Fact name="Duration">{formatDuration(event.end - event.start)}</Fact>
        )}
        <Fact name="Start">{formatTime(event.start)}</Fact>
        <Fact name="Where">{node?.track.place || node?.title}</Fact>
        {name.kind === "idle" && (
          <Fact name="Cause">
            <Term term={name.category} label={words(name.category)} />
          </Fact>
        )}
        {facts.columns.map((column, at) => {
          const value = facts.rows[0]?.[at];
          if (at === 0 || column.name.startsWith("_") || !value) return null;
          return <Fact name={column.name}>{formatValue(value, column.unit)}</Fact>;
        })}
      </dl>
      <Links state={state} title="Causes" events={state.links?.causes} />
      <Links
        state={state}
        title={name.kind === "critical" ? "Leads to" : "Effects"}
        events={state.links?.effects}
      />
      {(stack.rows.length > 0 || canHaveStack) && (
        <h4>{name.kind === "call" || !canHaveStack ? "Stack" : "Launched from"}</h4>
      )}
      {stack.rows.length > 0 && <Stack report={state.sources[source]!.report} stack={stack} />}
      {stack.rows.length === 0 && canHaveStack && (
        <Note text="No stack was recorded. --cudabacktrace=all and --python-backtrace=cuda record them." />
      )}
    </>
  );
}

export function Details({ state }: { state: TimelineState }) {
  return (
    <aside class="details" aria-label="Selected event">
      <Loaded reply={state.details}>{(event) => <Facts state={state} event={event} />}</Loaded>
    </aside>
  );
}
