/** The SQL console. */
import { useEffect, useState } from "preact/hooks";
import { type Table, useReply } from "../api/client";
import { Loaded } from "../components/basics";
import { DataTable, fieldsOf } from "../components/data_table";
import { plural } from "../format";
import { navigate, useParam } from "../url_state";

const EXAMPLE = `SELECT short_name, count(*) AS launches, sum(duration_ns) AS total_ns
FROM kernels GROUP BY ALL ORDER BY total_ns DESC`;

function Result({ table, cut }: { table: Table; cut: boolean }) {
  const fields = fieldsOf(table).map((field) => ({
    ...field,
    show: (row: Table["rows"][number]) => String(field.value(row) ?? "NULL"),
  }));
  return (
    <div class="list">
      <DataTable fields={fields} rows={table.rows} />
      <p class="count">
        {cut ? "Only the first " : ""}
        {plural(table.rows.length, "row")}
        {cut && (
          <>
            . <code>warpglass query</code> gives them all.
          </>
        )}
      </p>
    </div>
  );
}

export function SqlPage({ report }: { report: string }) {
  const sql = useParam("sql") || EXAMPLE;
  const [draft, setDraft] = useState(sql);
  useEffect(() => setDraft(sql), [sql]);
  const views = useReply<Table>("views", { report });
  const result = useReply<{ table: Table; cut: boolean }>("sql", { report, sql });
  const run = () => navigate({ sql: draft });
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  };
  return (
    <div class="sql">
      <nav aria-label="Views">
        <h4>Views</h4>
        {views.data?.rows.map(([name, columns]) => (
          <button
            title={String(columns)}
            onClick={() => navigate({ sql: `SELECT * FROM ${name} LIMIT 100` })}
          >
            {name}
          </button>
        ))}
      </nav>
      <div class="console">
        <textarea
          aria-label="SQL"
          spellcheck={false}
          rows={6}
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <div class="toolbar">
          <button class="primary" onClick={run}>
            Run
          </button>
          <span class="muted">Ctrl+Enter · DuckDB's SQL, read-only · times are in nanoseconds</span>
        </div>
        <Loaded reply={result} waiting="Running…">
          {(data) => <Result key={sql} {...data} />}
        </Loaded>
      </div>
    </div>
  );
}
