#include "ui/text/markdown.hpp"

#include "ui/text/tables.hpp"
#include "ui/text/terminal.hpp"

namespace warpglass {

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (std::string_view("\\`*_[]<>|#&~!$@").find(letter) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += letter;
  }
  return escaped;
}

std::string table_markdown(const Table& table) {
  std::string lines = "|";
  std::string rule = "|";
  for (const Column& column : table.columns) {
    lines += ' ' + markdown_text(heading_of(column)) + " |";
    rule += "---|";
  }
  lines += '\n' + rule + '\n';
  for (const Row& row : table.rows) {
    lines += '|';
    for (const Value& value : row) {
      lines += ' ' + markdown_text(as_text(value)) + " |";
    }
    lines += '\n';
  }
  return lines;
}

}  // namespace warpglass
