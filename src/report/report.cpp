#include "report/report.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <set>

#include "base/error.hpp"
#include "base/words.hpp"
#include "report/schema.hpp"

namespace warpglass {

bool looks_like_report(const Path& path) {
  constexpr off_t kMagicOffset = 8;
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string magic(4, '\0');
  return file && pread(file.get(), magic.data(), magic.size(), kMagicOffset) > 0 && magic == "DUCK";
}

Report::Report(const Path& path) : path_(path) {
  if (access(path.c_str(), R_OK) != 0) {
    fail("cannot read {}: {}.", path.string(), system_error_text());
  }
  if (!looks_like_report(path)) {
    fail("{} is not a Warpglass report. Record one with `warpglass profile`.", path.string());
  }
  Value format;
  try {
    attach();
    adopt_tables();
    format = scalar("SELECT max(version) FROM stored.format");
  } catch (const Error& error) {
    fail("{} is damaged or cut short ({}). Copy it again from where it was recorded.",
         path.string(), error.what());
  }
  if (!is_known(format)) {
    fail("{} is a DuckDB file, but not a Warpglass report.", path.string());
  }
  if (as_integer(format) > kReportFormat) {
    fail("{} has format {}, and this Warpglass reads up to {}. Upgrade Warpglass to open it.",
         path.string(), as_integer(format), kReportFormat);
  }
}

void Report::attach() {
  execute(text(
      "SET temp_directory = {};"
      "ATTACH {} AS report_file (READ_ONLY, TYPE duckdb);"
      "SET enable_external_access = false;"
      "SET lock_configuration = true;",
      sql_string(spill_.path().string()), sql_string(std::filesystem::absolute(path_).string())));
}

// Declares every table empty, then swaps in those that the file has as real tables.
void Report::adopt_tables() {
  execute("BEGIN;" + schema_tables_sql());
  const Table columns = query(
      "SELECT database_name, table_name, column_name, data_type FROM duckdb_columns() "
      "WHERE schema_name = 'stored' AND (database_name, table_name) IN ("
      "  SELECT database_name, table_name FROM duckdb_tables() WHERE schema_name = 'stored') "
      "ORDER BY database_name DESC, column_index");
  std::map<std::string, std::set<std::string>> in_file;
  std::map<std::string, std::vector<std::string>> select_lists;
  for (const Row& row : columns.rows) {
    const std::string table = as_text(row[1]);
    const std::string column = sql_name(as_text(row[2]));
    if (as_text(row[0]) == "report_file") {
      in_file[table].insert(column);
    } else if (in_file.contains(table)) {
      select_lists[table].push_back(text("{}::{} AS {}",
                                         in_file[table].contains(column) ? column : "NULL",
                                         as_text(row[3]), column));
    }
  }
  std::string sql;
  for (const auto& [table, select_list] : select_lists) {
    sql += text(
        "DROP TABLE stored.{0}; CREATE VIEW stored.{0} AS SELECT {1} FROM report_file.stored.{0};",
        table, join(select_list, ", "));
  }
  execute(sql + schema_views_sql() + "COMMIT;");
}

}  // namespace warpglass
