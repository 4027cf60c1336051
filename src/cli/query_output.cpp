#include "cli/query_output.hpp"

#include <cmath>
#include <set>

#include "analysis/stats/statistics.hpp"
#include "render/table_stream.hpp"

namespace warpglass {
namespace {

// A JSON object holds each key once, so a second `name` becomes `name_1`.
void rename_repeats(std::vector<Column>& columns) {
  std::set<std::string> taken;
  for (Column& column : columns) {
    const std::string name = column.name;
    for (int repeat = 1; !taken.insert(column.name).second; ++repeat) {
      column.name = name + '_' + std::to_string(repeat);
    }
  }
}

}  // namespace

int64_t write_query(const Report& report, const std::string& sql, const QueryOutput& output,
                    FILE* out) {
  const std::string& unit = output.time_unit;
  const double unit_ns = unit == "us" ? 1e3 : unit == "ms" ? 1e6 : unit == "s" ? 1e9 : 1;
  std::vector<Column> columns = report.columns(sql);
  if (output.format == "json") {
    rename_repeats(columns);
  }
  std::vector<size_t> converted;
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i] = split_unit(columns[i]);
    if (columns[i].unit == "ns" && unit_ns > 1) {
      columns[i].unit = unit;
      converted.push_back(i);
    }
  }
  TableStream stream(out, output.format, columns);
  int64_t rows = 0;
  report.scan(sql, [&](const Batch& batch) {
    for (size_t at = 0; at < batch.rows(); ++at) {
      if (rows++ == 0) {
        std::fputs(output.title.c_str(), out);
      }
      Row row;
      row.reserve(columns.size());
      for (size_t column = 0; column < columns.size(); ++column) {
        row.push_back(batch.value(at, column));
      }
      for (const size_t column : converted) {
        if (is_known(row[column])) {
          row[column] = std::round(as_real(row[column])) / unit_ns;
        }
      }
      stream.add(std::move(row));
    }
  });
  if (rows > 0 || output.title.empty()) {
    stream.finish();
  }
  return rows;
}

}  // namespace warpglass
