/** The timeline of one report, or of two on one axis. */
import type { ComponentChildren } from "preact";
import type { Span } from "../spans";
import { Board } from "./board";
import { Panel } from "./panel";
import type { Source } from "./rows";
import { useTimelineState } from "./state";
import { Toolbar } from "./toolbar";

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
