#include "cli/export.hpp"
#include "cli/report_argument.hpp"
#include "server/html_export.hpp"

namespace warpglass {
namespace {

void export_html(const Report& report, const Path& output) {
  write_file(output, exported_page(report.path(), report_name(report)));
}

const ExportType kHtml("html", ".html", "The viewer and the report as one page", export_html);

}  // namespace
}  // namespace warpglass
