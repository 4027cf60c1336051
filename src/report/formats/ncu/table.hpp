// The table inside what `ncu --csv` printed, as people save it: between log lines and the program's
// own output, with a byte-order mark or CRLF, in any locale, or saved again by a spreadsheet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace warpglass {

struct CsvRecord {
  int64_t line = 0;
  std::vector<std::string_view> fields;  // Trimmed.

  // Empty past the end of a short row, and for no column.
  std::string_view at(std::optional<size_t> column) const {
    return column && *column < fields.size() ? fields[*column] : "";
  }
};

// A file has several where outputs were joined.
struct NcuTable {
  CsvRecord header;
  std::vector<CsvRecord> rows;

  // Case does not matter.
  std::optional<size_t> column(std::string_view name) const;
};

struct NcuFile {
  std::vector<char> content;     // What the fields refer to.
  std::vector<NcuTable> tables;  // Empty where the file has no header of ncu's.
  bool is_untouched = false;     // Every heading is quoted, as ncu does and spreadsheets do not.
  int64_t skipped_lines = 0;     // Below a header, and neither a row nor a log line.
  int64_t first_skipped_line = 0;

  void skip(int64_t line);
};

// Whether the start of a file holds ncu's header or log lines.
bool looks_like_ncu_output(std::string_view head);

NcuFile read_ncu_tables(const Path& path);

}  // namespace warpglass
