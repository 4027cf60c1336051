#include "analysis/timeline/stretches.hpp"
#include "report/formats/export.hpp"
#include "ui/cli/export.hpp"
#include "ui/server/html_export.hpp"
#include "workflow/jobs/report_argument.hpp"

namespace warpglass {
namespace {

// `profile --export` declares no options, and the scripts that use it want all the data.
bool is_whole = true;

void declare_whole(Options& options) {
  is_whole = false;
  options.flag("--whole", is_whole, "For chrome: every event of a long run, and not an excerpt");
}

// A part that the user chose is cut no further.
void export_chrome(const Report& report, const Path& output) {
  if (is_whole || read_part(report)) {
    export_chrome_trace(report, output, true);
  } else {
    export_chrome_trace(*BoundedReport(report), output, false);
  }
}

void export_html(const Report& report, const Path& output) {
  write_file(output, exported_page(report));
}

const ExportType kChrome("chrome", ".json", "Chrome JSON, for Perfetto", export_chrome,
                         declare_whole);
const ExportType kHtml("html", ".html", "The viewer and the report as one page", export_html);
const ExportType kParquet("parquet", ".parquet", "A folder with a file for each view",
                          export_parquet);
const ExportType kSqlite("sqlite", ".sqlite", "The tables of an nsys export", export_nsys_sqlite);

}  // namespace
}  // namespace warpglass
