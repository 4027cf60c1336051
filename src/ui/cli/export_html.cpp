#include "ui/cli/export.hpp"
#include "ui/server/html_export.hpp"
#include "workflow/jobs/report_argument.hpp"

namespace warpglass {
namespace {

void export_html(const Report& report, const Path& output) {
  write_file(output, exported_page(report.path(), report_name(report)));
}

const ExportType kHtml("html", ".html", "The viewer and the report as one page", export_html);

}  // namespace
}  // namespace warpglass
