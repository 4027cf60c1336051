#include "report/formats/export.hpp"
#include "ui/cli/export.hpp"

namespace warpglass {
namespace {

const ExportType kChrome("chrome", ".json", "Chrome JSON, for Perfetto", export_chrome_trace);
const ExportType kParquet("parquet", ".parquet", "A folder with a file for each view",
                          export_parquet);
const ExportType kSqlite("sqlite", ".sqlite", "The tables of an nsys export", export_nsys_sqlite);

}  // namespace
}  // namespace warpglass
