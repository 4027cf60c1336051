/** The lines of host code that the report's stacks point at. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { type Table, useReply } from "../api/client";
import { BLUE, GREEN, PINK } from "../colors";
import { Loaded, Note } from "../components/basics";
import { formatDuration } from "../format";
import { update, useParam } from "../url_state";
import { Pane, withHeadings } from "./pane";

const COLUMNS = [
  { title: "On the CPU", color: GREEN, format: formatDuration },
  { title: "In calls", color: PINK, format: formatDuration },
  { title: "On the GPU", color: BLUE, format: formatDuration },
];

export function HostSource(props: {
  report: string;
  hasKernels: boolean;
  children: ComponentChildren;
}) {
  const [file, line] = [useParam("file"), useParam("line")];
  const reply = useReply<Table>("host-source", { report: props.report });
  const rows = useMemo(() => {
    const lines = (reply.data?.rows ?? []).map(([path, number, text, ...times]) => ({
      file: String(path),
      line: Number(number),
      text: text === null ? "// The report does not hold this line's text." : String(text),
      heat: times.map(Number),
    }));
    return withHeadings(lines, (each) => ({
      ...each,
      number: `${each.line}`,
      isLinked: each.file === file && `${each.line}` === line,
      choose: () => update({ file: each.file, line: each.line }),
    }));
  }, [reply.data, file, line]);
  const empty = (
    <Note text="No stack points at a line of host code. --cudabacktrace=all and --python-backtrace=cuda record them; compile with -g." />
  );
  return (
    <div class="source">
      <div class="toolbar">{props.children}</div>
      {!props.hasKernels && (
        <Note text="This report has no kernel code. `warpglass kernels --set full APP` records CUDA, PTX and SASS." />
      )}
      <Loaded reply={reply}>
        {() => (
          <div class="panes">
            <Pane title="Host code" rows={rows} columns={COLUMNS} empty={empty} />
          </div>
        )}
      </Loaded>
    </div>
  );
}
