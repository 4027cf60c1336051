#include "render/tables.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"
#include "render/terminal.hpp"

namespace warpglass {
namespace {

bool is_text(const Value& value) { return std::holds_alternative<std::string>(value); }

Row headings(const Table& table) {
  Row row;
  for (const Column& column : table.columns) {
    row.emplace_back(heading_of(column));
  }
  return row;
}

}  // namespace

std::string heading_of(const Column& column) {
  return column.unit.empty() ? column.name : text("{} ({})", column.name, column.unit);
}

std::string table_text(const Table& table) {
  const size_t count = table.columns.size();
  std::vector<size_t> widths(count);
  std::vector<bool> to_left(count);
  std::vector<std::vector<std::string>> lines;
  const auto add_line = [&](const Row& row) {
    auto& cells = lines.emplace_back();
    for (size_t i = 0; i < count; ++i) {
      cells.push_back(printable(as_text(row[i])));
      widths[i] = std::max(widths[i], display_width(cells[i]));
      to_left[i] = lines.size() > 1 && (to_left[i] || is_text(row[i]));
    }
  };
  add_line(headings(table));
  std::ranges::for_each(table.rows, add_line);
  std::string output;
  for (auto& cells : lines) {
    for (size_t i = 0; i < count; ++i) {
      cells[i].insert(to_left[i] ? cells[i].size() : 0, widths[i] - display_width(cells[i]), ' ');
    }
    const std::string line = join(cells, "  ");
    output += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return output;
}

std::string csv_field(const Value& value, char separator, bool always_quote) {
  std::string field = as_text(value);
  if (is_text(value) && field.find_first_of("=+-@\t\r") == 0) {
    field.insert(0, "'");
  }
  if (!always_quote && field.find_first_of({separator, '"', '\n', '\r'}) == std::string::npos) {
    return field;
  }
  std::string quoted = "\"";
  for (const char letter : field) {
    quoted.append(letter == '"' ? 2 : 1, letter);
  }
  return quoted + '"';
}

std::string table_csv(const Table& table, char separator) {
  std::string output;
  const auto add_line = [&](const Row& row) {
    for (const Value& value : row) {
      output += csv_field(value, separator);
      output += &value == &row.back() ? '\n' : separator;
    }
  };
  add_line(headings(table));
  std::ranges::for_each(table.rows, add_line);
  return output;
}

Json table_json(const Table& table) {
  Json rows = Json::array();
  for (const Row& row : table.rows) {
    Json object;
    for (size_t i = 0; i < row.size(); ++i) {
      object.set(heading_of(table.columns[i]), row[i]);
    }
    rows.add(std::move(object));
  }
  return rows;
}

std::string render_table(const Table& table, std::string_view format) {
  if (format == "json") {
    return table_json(table).dump(1) + '\n';
  }
  return format == "text" ? table_text(table) : table_csv(table, format == "tsv" ? '\t' : ',');
}

}  // namespace warpglass
