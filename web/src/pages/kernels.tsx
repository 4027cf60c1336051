/** All kernels in one table, or one of them in depth. */
import { useMemo } from "preact/hooks";
import type { KernelTimes } from "../api/analysis";
import { useReply, type Value } from "../api/client";
import type { LaunchSummary } from "../api/kernels";
import { BLUE, ORANGE } from "../colors";
import { Bar, Card, Link, Loaded, Note, Search } from "../components/basics";
import { DataTable, type Field } from "../components/data_table";
import { TimelineButton } from "../components/findings";
import { formatPercent, formatValue, matcher, plural, UNKNOWN } from "../format";
import { Bound, LaunchPage } from "../kernel/launch";
import { navigate, update, useParam } from "../url_state";

interface KernelRow {
  name: string;
  label: string;
  /** By the column of `stats`. */
  times: Record<string, Value | undefined>;
  launch?: LaunchSummary;
}

function joinRows({ times, labels }: KernelTimes, launches: LaunchSummary[]): KernelRow[] {
  const labelOf = new Map(labels.rows.map(([name, label]) => [name, label]));
  const rows = new Map<string, KernelRow>();
  for (const row of times.rows) {
    const byColumn = Object.fromEntries(times.columns.map(({ name }, at) => [name, row[at]]));
    const name = String(byColumn.Name);
    rows.set(name, { name, label: String(labelOf.get(name) ?? name), times: byColumn });
  }
  // Of a kernel's measured launches, the longest stands for it.
  for (const launch of launches.toSorted((a, b) => (a.duration ?? 0) - (b.duration ?? 0))) {
    rows.set(launch.name, {
      times: {},
      ...rows.get(launch.name),
      name: launch.name,
      label: launch.label,
      launch,
    });
  }
  return [...rows.values()];
}

function percentField(
  name: string,
  color: string,
  value: (row: KernelRow) => Value | undefined,
): Field<KernelRow> {
  const show = (row: KernelRow) => {
    const percent = value(row);
    if (typeof percent !== "number") return UNKNOWN;
    return (
      <span class="with-bar">
        {formatPercent(percent)}
        <Bar share={percent / 100} color={color} />
      </span>
    );
  };
  return { name, value, show };
}

const TIME_FIELDS: Field<KernelRow>[] = [
  {
    name: "Kernel",
    wide: true,
    value: (row) => row.name,
    show: ({ name, label, launch }) => (
      <>
        {label} {!launch && name !== label && <span class="muted">{name}</span>}
      </>
    ),
  },
  percentField("Share", BLUE, (row) => row.times.Time),
  { name: "Total", unit: "ns", value: (row) => row.times["Total Time"] },
  { name: "Launches", value: (row) => row.times.Instances },
  { name: "Median", unit: "ns", value: (row) => row.times.Med ?? row.launch?.duration },
  { name: "Longest", unit: "ns", value: (row) => row.times.Max },
];

const COUNTER_FIELDS: Field<KernelRow>[] = [
  {
    name: "Bound",
    value: (row) => row.launch?.bound,
    show: (row) => row.launch && <Bound launch={row.launch} />,
  },
  percentField("Compute", BLUE, (row) => row.launch?.sm),
  percentField("Memory", ORANGE, (row) => row.launch?.memory),
  { name: "Occupancy", unit: "%", value: (row) => row.launch?.occupancy },
  { name: "Registers", value: (row) => row.launch?.registers },
];

function KernelList({ rows }: { rows: KernelRow[] }) {
  const filter = useParam("kernelfilter");
  const matches = matcher(filter);
  const hasCounters = rows.some((row) => row.launch);
  if (!rows.length)
    return (
      <Note text="This report has no kernels. `warpglass profile -t cuda APP` records them." />
    );
  return (
    <div class="page wide">
      <Card
        title={plural(rows.length, "kernel")}
        aside={
          <Search
            label="Filter by regex"
            value={filter}
            onChange={(next) => update({ kernelfilter: next })}
          />
        }
      >
        {!hasCounters && (
          <Note text="This report has no hardware counters. `warpglass diagnose APP` or `warpglass kernels APP` records them." />
        )}
        <DataTable
          fields={hasCounters ? [...TIME_FIELDS, ...COUNTER_FIELDS] : TIME_FIELDS}
          rows={rows.filter((row) => matches(row.name))}
          sortParam="sort"
          onChoose={({ name, launch }) =>
            navigate({ launch: launch?.id ?? null, kernel: launch ? null : name, line: null })
          }
        />
      </Card>
    </div>
  );
}

function UnmeasuredKernel({ report, row }: { report: string; row: KernelRow }) {
  return (
    <div class="page">
      <div class="title">
        <Link to={{ kernel: null, launch: null }}>‹ All kernels</Link>
        <h1>{row.label}</h1>
        <p class="full-name">{row.name}</p>
      </div>
      <Card title="Time" aside={<TimelineButton report={report} name={row.name} />}>
        <dl>
          {TIME_FIELDS.slice(2).map((field) => (
            <>
              <dt>{field.name}</dt>
              <dd>{formatValue(field.value(row), field.unit)}</dd>
            </>
          ))}
        </dl>
      </Card>
      <Note
        text={`This kernel has no hardware counters here. \`warpglass kernels --set full -k ${row.label.replace(/\W/g, "")} APP\` records them.`}
      />
    </div>
  );
}

export function KernelsPage({ report }: { report: string }) {
  const [id, name] = [useParam("launch"), useParam("kernel")];
  const launches = useReply<LaunchSummary[]>("launches", { report });
  const chosen = launches.data?.find((launch) => `${launch.id}` === id);
  const times = useReply<KernelTimes>("kernel-times", launches.data && !chosen ? { report } : null);
  const rows = useMemo(() => times.data && joinRows(times.data, launches.data!), [times.data]);
  const named = rows?.find((row) => row.name === name);
  const launch = chosen ?? named?.launch;
  if (launch) return <LaunchPage report={report} id={launch.id} launches={launches.data!} />;
  return (
    <Loaded reply={{ data: rows, error: launches.error ?? times.error }}>
      {(all) =>
        named ? <UnmeasuredKernel report={report} row={named} /> : <KernelList rows={all} />
      }
    </Loaded>
  );
}
