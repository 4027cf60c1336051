/** CUDA, PTX and SASS. Choosing a row of one marks the rows of the others that belong to it. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { CodeCounters, KernelSource, SourceLine } from "../api/kernels";
import { GREY, ORANGE, RED, SERIES, SKY } from "../colors";
import { Note, Swatch, Tabs } from "../components/basics";
import { Term } from "../components/tooltip";
import { baseName, formatNumber, formatPercent, formatScaled, words } from "../format";
import { update, useParam } from "../url_state";
import { type CodeRow, type HeatColumn, Pane, withHeadings } from "./pane";

const NAMED_STALLS = 6;
const HOT_LINES = 4;

interface Measure {
  title: string;
  color: string;
  read: (counters: CodeCounters) => number;
}

const MEASURES: Record<string, Measure> = {
  sectors: { title: "Excess sectors", color: RED, read: (of) => of.excessSectors },
  wavefronts: { title: "Excess wavefronts", color: ORANGE, read: (of) => of.excessWavefronts },
  executions: { title: "Executions", color: SKY, read: (of) => of.executions },
};

function describe(counters: CodeCounters): ComponentChildren {
  const entry = (label: string, text: string) => (
    <>
      <dt>{label}</dt>
      <dd>{text}</dd>
    </>
  );
  const excess = (all: number, extra: number) =>
    `${formatNumber(all)}, ${formatNumber(extra)} of them excess`;
  return (
    <dl>
      {entry(
        "Samples",
        `${formatNumber(counters.samples)}, ${formatNumber(counters.notIssued)} not issued`,
      )}
      {counters.stalls
        .slice(0, 4)
        .map(([reason, count]) =>
          entry(words(reason), formatPercent((100 * count) / counters.samples)),
        )}
      {counters.executions > 0 && entry("Executions", formatNumber(counters.executions))}
      {counters.sectors > 0 &&
        entry("Global sectors", excess(counters.sectors, counters.excessSectors))}
      {counters.wavefronts > 0 &&
        entry("Shared wavefronts", excess(counters.wavefronts, counters.excessWavefronts))}
    </dl>
  );
}

export function KernelPanes({
  code,
  children,
}: {
  code: KernelSource;
  children: ComponentChildren;
}) {
  const { lines, instructions, total } = code;
  const [file, lineNumber, pc] = [useParam("file"), useParam("line"), useParam("pc")];
  const asked = useParam("heat");
  const measureName =
    Object.keys(MEASURES).find((name) => name === asked) ??
    Object.keys(MEASURES).find((name) => MEASURES[name]!.read(total) > 0) ??
    "sectors";
  const measure = MEASURES[measureName]!;
  const stalls = total.stalls.slice(0, NAMED_STALLS).map(([reason]) => reason);
  const stallColor = (reason: string) => SERIES[stalls.indexOf(reason)] ?? GREY;
  const share = (samples: number) => formatPercent((100 * samples) / (total.samples || 1));
  const columns: HeatColumn[] = [
    { title: "Samples", color: GREY, format: share },
    {
      title: measure.title.replace(/^Excess.*/, "Excess"),
      color: measure.color,
      format: (value) => formatScaled(value, ""),
    },
  ];

  const panes = useMemo(() => {
    const lineOf = new Map(
      lines.flatMap((line) => line.instructions.map((at) => [at, line] as const)),
    );
    const named = lines.find(
      (line) => `${line.line}` === lineNumber && (!file || line.file === file),
    );
    const chosen = named ?? (pc && !lineNumber ? undefined : lines[code.hottest[0] ?? -1]);
    const linked = new Set(
      chosen?.instructions ?? [instructions.findIndex(({ offset }) => `${offset}` === pc)],
    );
    const choose = (line?: SourceLine, at?: number) => () =>
      update({
        file: line?.file ?? null,
        line: line?.line ?? null,
        pc: line ? null : instructions[at!]!.offset,
      });
    const heated = (of: CodeCounters): Partial<CodeRow> => ({
      heat: [of.samples, measure.read(of)],
      parts: of.stalls.length
        ? of.stalls.map(([reason, count]) => [stallColor(reason), count / of.samples])
        : undefined,
      describe: () => describe(of),
    });

    const ptx = new Map<number, CodeRow>();
    for (const [at, instruction] of instructions.entries()) {
      if (!instruction.ptx) continue;
      const row = ptx.get(instruction.ptxLine) ?? {
        number: `${instruction.ptxLine}`,
        text: instruction.ptx.replace(/\s+/g, " ").trim(),
        heat: [0],
        choose: choose(lineOf.get(at), at),
      };
      row.heat![0]! += instruction.samples;
      row.isLinked ||= linked.has(at);
      ptx.set(instruction.ptxLine, row);
    }
    return {
      cuda: withHeadings(lines, (line) => ({
        ...heated(line),
        number: `${line.line}`,
        text: line.text,
        isLinked: line === chosen,
        choose: choose(line),
      })),
      ptx: [...ptx].sort(([a], [b]) => a - b).map(([, row]) => row),
      sass: instructions.map((instruction, at) => ({
        ...heated(instruction),
        number: instruction.offset.toString(16).padStart(4, "0"),
        text: instruction.sass,
        isLinked: linked.has(at),
        choose: choose(lineOf.get(at), at),
      })),
    };
  }, [code, file, lineNumber, pc, measure]);

  const options = Object.fromEntries(
    Object.entries(MEASURES).map(([name, { title }]) => [name, title]),
  );
  return (
    <div class="source">
      <div class="toolbar">
        {children}
        <span class="spacer" />
        <Tabs
          label="Second column"
          value={measureName}
          options={options}
          onChange={(next) => update({ heat: next })}
        />
      </div>
      {total.samples > 0 && (
        <div class="toolbar">
          {code.hottest.length > 0 && <span class="muted">Hottest</span>}
          {code.hottest
            .slice(0, HOT_LINES)
            .map((at) => lines[at]!)
            .map((line) => (
              <button class="code" onClick={() => update({ file: line.file, line: line.line })}>
                {baseName(line.file)}:{line.line} <span class="muted">{share(line.samples)}</span>
              </button>
            ))}
          <span class="spacer" />
          <ul class="legend">
            {stalls.map((reason) => (
              <li>
                <Swatch color={stallColor(reason)} />
                <Term term={reason} label={words(reason)} />
              </li>
            ))}
          </ul>
        </div>
      )}
      {code.hint && <Note text={code.hint} />}
      {!code.hint && total.samples === 0 && (
        <Note text="No samples were taken in this launch. `warpglass kernels --set full APP` records them." />
      )}
      <div class="panes">
        <Pane
          title="CUDA"
          grow={1.7}
          rows={panes.cuda}
          columns={columns}
          empty={<Note text="No source lines. Compile with -lineinfo." />}
        />
        <Pane
          title="PTX"
          isAssembly
          rows={panes.ptx}
          columns={columns.slice(0, 1)}
          empty={<Note text="No PTX was kept. Compile with -lineinfo." />}
        />
        <Pane
          title="SASS"
          isAssembly
          grow={1.25}
          rows={panes.sass}
          columns={columns}
          empty={<Note text="No machine code was kept. `--set full` records it." />}
        />
      </div>
    </div>
  );
}
