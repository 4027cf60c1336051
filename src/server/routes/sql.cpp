// The SQL console. Report lets a statement read the report and nothing else.
#include "base/error.hpp"
#include "server/route.hpp"

namespace warpglass {
namespace {

constexpr size_t kMostRows = 1000;
constexpr size_t kLongestText = 10'000;
constexpr int64_t kMostSeconds = 30;

std::string sql(Request& request) {
  Report report = request.report().connect();
  report.set_deadline(std::chrono::seconds(
      std::clamp<int64_t>(request.integer("seconds", kMostSeconds), 1, kMostSeconds)));
  Table table;
  try {
    table = report.query(
        text("FROM query({}) LIMIT {}", sql_string(request.word("sql")), kMostRows + 1));
  } catch (const Error& error) {
    // The line that DuckDB quotes is our wrapper.
    const std::string_view message = error.what();
    fail("{}", message.substr(0, message.find("\n\nLINE ")));
  }
  const bool is_cut = table.rows.size() > kMostRows;
  table.rows.resize(std::min(table.rows.size(), kMostRows));
  for (Row& row : table.rows) {
    for (Value& value : row) {
      if (auto* words = std::get_if<std::string>(&value); words && words->size() > kLongestText) {
        *words = words->substr(0, kLongestText) + "…";
      }
    }
  }
  return Json().set("table", to_json(table)).set("cut", is_cut).dump();
}

std::string views(Request& request) {
  return to_json(request.report().look_up([](const Report& report) {
           return report.query(
               "SELECT table_name, string_agg(column_name, ', ' ORDER BY column_index) "
               "FROM duckdb_columns() WHERE database_name = 'memory' AND schema_name = 'main' "
               "AND NOT internal GROUP BY ALL ORDER BY ALL");
         }))
      .dump();
}

const Route kSql("sql", sql);
const Route kViews("views", views);

}  // namespace
}  // namespace warpglass
