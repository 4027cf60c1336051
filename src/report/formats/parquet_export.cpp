// A report's own database may touch no file, so each view passes through a second one.
#include "base/error.hpp"
#include "base/words.hpp"
#include "report/formats/copy_rows.hpp"
#include "report/formats/export.hpp"
#include "report/store/engine_text.hpp"

namespace warpglass {

void export_parquet(const Report& report, const Path& output) {
  std::filesystem::create_directory(output);
  const ScratchFolder spill(engine_scratch_parent());
  // Through a link, the folder's name need not be one that DuckDB takes.
  const Path folder = spill.path() / "output";
  std::filesystem::create_directory_symlink(std::filesystem::absolute(output), folder);
  const Database staging;
  staging.execute(text("SET temp_directory = {}; SET memory_limit = '1GB'; CREATE SCHEMA stored",
                       sql_string(spill.path().string())));
  const Table views = report.query(
      "SELECT view_name FROM duckdb_views() WHERE database_name = 'memory' "
      "AND schema_name = 'main' AND NOT internal ORDER BY view_name");
  for (const Row& view : views.rows) {
    const std::string name = as_text(view[0]);
    const Table described = report.query("DESCRIBE " + sql_name(name));
    std::vector<std::string> columns;
    columns.reserve(described.rows.size());
    for (const Row& column : described.rows) {
      columns.push_back(text("{} {}", sql_name(as_text(column[0])), as_text(column[1])));
    }
    staging.execute(text("CREATE OR REPLACE TABLE stored.rows ({})", join(columns, ", ")));
    copy_rows(report, "FROM " + sql_name(name), staging, "rows");
    staging.execute(text("COPY stored.rows TO {} (FORMAT parquet, COMPRESSION zstd)",
                         sql_string((folder / (name + ".parquet")).string())));
  }
}

}  // namespace warpglass
