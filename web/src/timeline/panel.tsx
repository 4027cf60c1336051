/** The lower part of the timeline: its tables, and the selected event. */
import { useState } from "preact/hooks";
import { Search, Select, Tabs } from "../components/basics";
import { formatDuration } from "../format";
import { useParam } from "../url_state";
import { Details } from "./details";
import { followDrag } from "./drag";
import { EventTable, SpanStatistics } from "./lists";
import type { TimelineState } from "./state";

const TABS = { events: "Events", calls: "Calls and launches", span: "Statistics" };

export function Panel({ state }: { state: TimelineState }) {
  const [height, setHeight] = useState(Math.round(Math.min(320, innerHeight * 0.28)));
  const tab = useParam(state.nameOf("tab")) || "events";
  const rows = useParam(state.nameOf("rows"));
  const filter = useParam(state.nameOf("filter"));
  const order = useParam(state.nameOf("order"));
  const side = useParam(state.nameOf("side"));
  const source = side && state.sources.length > 1 ? 1 : 0;

  const listed = state.tree.nodes.filter(
    ({ source: owner, track }) =>
      owner === source && (track.style === "events" || track.style === "strip"),
  );
  // Folded threads stay out of the tables too: a pool of idle ones would fill them with its waits.
  const unfolded = (...listings: string[]) =>
    state.layout.rows
      .map(({ node }) => node)
      .filter(
        ({ source: owner, track }) =>
          owner === source &&
          listings.includes(track.key.endsWith("/idle") ? "idle" : track.listing),
      )
      .map(({ track }) => track.id)
      .sort((a, b) => a - b)
      .join(",");
  const listing = ["gpu", "calls", "ranges"].includes(rows) ? rows : "";
  const chosenTrack = listed.find(({ track }) => track.key === rows)?.track.id;
  const tracks = `${chosenTrack ?? (listing || unfolded("gpu", "calls", "ranges", "idle"))}`;
  const rowOptions: [string, string][] = [
    ["", "Unfolded"],
    ["gpu", "GPU work"],
    ["calls", "Calls"],
    ["ranges", "Ranges"],
    ...listed
      .map(({ track }): [string, string] => [
        track.key,
        track.listing === "gpu" || !track.place
          ? track.place || track.title
          : `${track.place} · ${track.title}`,
      ])
      .sort((a, b) => a[1].localeCompare(b[1], "en", { numeric: true })),
  ];
  const resize = (down: PointerEvent) =>
    followDrag(down, {
      move: (_, dy) => setHeight(Math.max(38, Math.min(innerHeight - 200, height - dy))),
    });

  return (
    <div class="panel" style={{ height: `${height}px` }}>
      <div class="grip" title="Drag to resize" onPointerDown={resize} />
      <div class="tables">
        <div class="toolbar">
          <Tabs
            label="Table"
            value={tab}
            options={TABS}
            onChange={(next) => state.set({ tab: next })}
          />
          {state.sources.length > 1 && (
            <Select
              label="Of"
              value={side}
              options={[
                ["", "A"],
                ["b", "B"],
              ]}
              onChange={(next) => state.set({ side: next })}
            />
          )}
          {tab !== "calls" && (
            <Select
              label="Rows"
              value={rows}
              options={rowOptions}
              onChange={(next) => state.set({ rows: next })}
            />
          )}
          {tab === "events" && (
            <Select
              label="Order"
              value={order}
              options={[
                ["", "By start"],
                ["longest", "Longest first"],
              ]}
              onChange={(next) => state.set({ order: next })}
            />
          )}
          {tab === "span" ? (
            <span class="muted hint">
              {state.span
                ? `The selected ${formatDuration(state.span.end - state.span.start)}`
                : "Everything in view. Drag on the ruler to select a span."}
            </span>
          ) : (
            <Search
              label="Filter by regex"
              value={filter}
              onChange={(next) => state.set({ filter: next })}
            />
          )}
        </div>
        {tab === "span" ? (
          <SpanStatistics state={state} source={source} tracks={tracks} />
        ) : (
          <EventTable
            key={tab}
            state={state}
            source={source}
            search={filter}
            tracks={tab === "calls" ? unfolded("calls", "gpu") : tracks}
            order={tab === "calls" ? "" : order}
          />
        )}
      </div>
      {state.selected && <Details state={state} />}
    </div>
  );
}
