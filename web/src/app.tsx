/** The frame around the pages. */
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import type { ReportList } from "./api/analysis";
import { forgetReplies, get, type Reply, snapshotNotes, upload } from "./api/client";
import { Link, Loaded, Note, Notes } from "./components/basics";
import { Help } from "./components/help";
import { hideTooltip, Tooltip } from "./components/tooltip";
import { useKeys } from "./hooks";
import { ComparePage } from "./pages/compare";
import { FlamePage } from "./pages/flame";
import { KernelsPage } from "./pages/kernels";
import { OverviewPage } from "./pages/overview";
import { ReportsPage } from "./pages/reports";
import { SourcePage } from "./pages/source";
import { SqlPage } from "./pages/sql";
import { TimelinePage } from "./pages/timeline";
import { toggleTheme } from "./theme";
import { navigate, openReport, update, useParam } from "./url_state";

const PAGES = [
  { name: "overview", title: "Overview", Page: OverviewPage },
  { name: "timeline", title: "Timeline", Page: TimelinePage },
  { name: "kernels", title: "Kernels", Page: KernelsPage },
  { name: "source", title: "Source", Page: SourcePage },
  { name: "flame", title: "Flame graph", Page: FlamePage },
  { name: "compare", title: "Compare", Page: ComparePage, needsServer: true },
  { name: "sql", title: "SQL", Page: SqlPage, needsServer: true },
];

function Guarded({ page, report }: { page: (typeof PAGES)[number]; report: string }) {
  const [error] = useErrorBoundary(reportError);
  return error ? (
    <Note kind="error" text={`This page failed: ${error}`} />
  ) : (
    <page.Page report={report} />
  );
}

export function App() {
  const [pageName, asked] = [useParam("page"), useParam("report")];
  const [list, setList] = useState<Reply<ReportList>>({});
  const [status, setStatus] = useState<{ text: string; kind?: "error" }>();
  const notes = snapshotNotes();
  const pages = PAGES.filter((page) => !page.needsServer || !notes);
  const report = asked || (list.data && !list.data.folder && list.data.reports[0]?.key) || "";
  const page =
    report && pageName !== "reports"
      ? (pages.find(({ name }) => name === pageName) ?? pages[0])
      : undefined;

  const refresh = () =>
    get<ReportList>("reports").then(
      (data) => setList({ data }),
      (error: Error) => setList({ error: error.message }),
    );
  useEffect(() => {
    if (list.data && page) return;
    // A report may have been recorded again meanwhile.
    forgetReplies();
    void refresh();
  }, [!page]);
  useEffect(() => {
    document.title = [report, page?.title, "Warpglass"].filter(Boolean).join(" · ");
    if (report && !asked) update({ report });
    hideTooltip();
  }, [report, page]);

  // Whoever records a report again comes back to this tab expecting the new one.
  useEffect(() => {
    const versionIn = (of?: ReportList) =>
      JSON.stringify(of?.reports.find(({ key }) => key === report));
    const check = async () => {
      const now = await get<ReportList>("reports").catch(() => list.data);
      if (versionIn(list.data) && versionIn(now) !== versionIn(list.data)) location.reload();
    };
    addEventListener("focus", check);
    return () => removeEventListener("focus", check);
  }, [list, report]);

  const addFiles = async (files: FileList) => {
    try {
      for (const file of [...files]) {
        // The server refuses it too, but a browser that is still sending would not show why.
        const most = list.data?.largestUpload ?? Infinity;
        if (file.size > most) {
          throw new Error(
            `${file.name} is over the ${most / 2 ** 30} GiB that can be dropped. Name it to \`warpglass view\`.`,
          );
        }
        setStatus({ text: `Opening ${file.name}…` });
        const key = await upload(file);
        forgetReplies();
        await refresh();
        openReport(key);
      }
      setStatus(undefined);
    } catch (error) {
      setStatus({ text: (error as Error).message, kind: "error" });
    }
  };
  const onDrop = (event: DragEvent) => {
    event.preventDefault();
    if (!notes && event.dataTransfer) void addFiles(event.dataTransfer.files);
  };

  useKeys((key) => {
    const numbered = report && /^[1-9]$/.test(key) && pages[Number(key) - 1];
    if (numbered) navigate({ page: numbered.name });
    else if (key === "t") toggleTheme();
    else if (key === "/")
      document.querySelector<HTMLElement>("input[type=search], textarea")?.focus();
    else return false;
    return true;
  });

  return (
    <div class="app" onDragOver={(event) => event.preventDefault()} onDrop={onDrop}>
      <header class="top">
        <span class="brand">
          <svg viewBox="0 0 16 16">
            <path d="M1 2h14v3H1zM4 6.5h8v3H4zM6 11h4v3H6z" />
          </svg>
          Warpglass
        </span>
        <nav aria-label="Pages">
          {report &&
            pages.map((each) => (
              <Link to={{ page: each.name }} class={each === page ? "current" : ""}>
                {each.title}
              </Link>
            ))}
        </nav>
        <span class="spacer" />
        <span class="report-name" title={report}>
          {report}
        </span>
        {!notes && (
          <Link to={{ page: "reports" }} class="button quiet">
            Reports
          </Link>
        )}
        <button class="quiet" title="Light or dark (T)" onClick={toggleTheme}>
          Theme
        </button>
        <Help />
      </header>
      {status && (
        <div onClick={() => setStatus(undefined)}>
          <Note {...status} />
        </div>
      )}
      <Notes kind="warning" texts={notes ?? []} />
      <main key={`${report}/${page?.name}`}>
        <Loaded reply={list}>
          {(data) =>
            page ? (
              <Guarded page={page} report={report} />
            ) : (
              <ReportsPage list={data} onFiles={addFiles} />
            )
          }
        </Loaded>
      </main>
      <Tooltip />
    </div>
  );
}
