/** The reports on offer, and the way to add one. */
import type { ReportList } from "../api/analysis";
import { Card, Note } from "../components/basics";
import { DataTable, type Field } from "../components/data_table";
import { openReport } from "../url_state";

type Entry = ReportList["reports"][number];

const FIELDS: Field<Entry>[] = [
  { name: "Report", wide: true, value: (entry) => entry.key, show: (entry) => <b>{entry.key}</b> },
  { name: "Size", unit: "byte", value: (entry) => entry.bytes },
  {
    name: "Written",
    value: (entry) => entry.written,
    show: (entry) =>
      new Date(entry.written * 1000).toLocaleString(undefined, {
        dateStyle: "medium",
        timeStyle: "short",
      }),
  },
];

export function ReportsPage({
  list,
  onFiles,
}: {
  list: ReportList;
  onFiles: (files: FileList) => void;
}) {
  return (
    <div class="page narrow">
      <Card title={list.folder ? "Reports in this folder" : "Reports"}>
        {list.reports.length ? (
          <DataTable
            fields={FIELDS}
            rows={list.reports.toReversed()}
            onChoose={(entry) => openReport(entry.key)}
          />
        ) : (
          <Note text="There is none yet. `warpglass profile APP` records one." />
        )}
      </Card>
      <label class="drop-zone">
        <b>Drop a file here, or choose one</b>
        <span class="muted">A report, a PyTorch trace or an nsys SQLite export</span>
        <input type="file" multiple onChange={(event) => onFiles(event.currentTarget.files!)} />
      </label>
    </div>
  );
}
