#include "ui/text/unfinished_work.hpp"

#include <algorithm>

#include "analysis/stats/statistics.hpp"
#include "base/error.hpp"
#include "ui/text/tables.hpp"
#include "ui/text/terminal.hpp"

namespace warpglass {
namespace {

constexpr size_t kShownRows = 32;

void print_for_people(Table table, FILE* out) {
  const size_t count = table.rows.size();
  table.rows.resize(std::min(count, kShownRows));
  for (size_t index = 0; index < table.columns.size(); ++index) {
    Column& column = table.columns[index];
    for (Row& row : table.rows) {
      row[index] = column.unit == "ns" && is_known(row[index])
                       ? format_duration(as_real(row[index]))
                       : shorten(as_text(row[index]), 48);
    }
    column.unit.clear();
  }
  fmt::print(out, "\n{}\n{}", table.title, table_text(table));
  if (count > kShownRows) {
    fmt::print(out, "and {} more: see `warpglass stats -r {}`.\n", count - kShownRows, table.name);
  }
}

}  // namespace

void print_unfinished(const Report& report, FILE* out) {
  if (!is_known(report.scalar("SELECT value FROM properties WHERE name = 'keep_last'"))) {
    return;
  }
  const std::vector<Statistic> known = known_statistics();
  for (const char* name : {"unfinished_threads", "unfinished_streams"}) {
    Table table = compute_statistic(report, choose_statistic(name, known));
    if (!table.rows.empty()) {
      print_for_people(std::move(table), out);
    }
  }
}

}  // namespace warpglass
