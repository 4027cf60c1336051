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
  std::vector<std::string> fields;  // Trimmed.

  // Empty past the end of a short row, and for no column.
  std::string_view at(std::optional<size_t> column) const {
    return column && *column < fields.size() ? std::string_view(fields[*column]) : "";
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
  std::vector<NcuTable> tables;  // Empty where the file has no header of ncu's.
  bool is_untouched = false;     // Every heading is quoted, as ncu does and spreadsheets do not.
  std::vector<int64_t> skipped_lines;  // Below a header, and neither a row nor a log line.
};

// Whether the start of a file, in any encoding that is read, holds ncu's header or log lines.
bool looks_like_ncu_output(std::string_view head);

NcuFile read_ncu_tables(const Path& path);

// Reads numbers whose decimal mark is known only from the file as a whole: "1,024" is a thousand
// beside "61.84", and about one beside "61,84".
class LocalNumbers {
 public:
  LocalNumbers(Path path, bool is_untouched)
      : path_(std::move(path)), is_untouched_(is_untouched) {}

  // Give it every number before the first `parse`.
  void observe(std::string_view value, int64_t line);

  // Empty for what is no number.
  std::optional<double> parse(std::string_view value, int64_t line) const;

 private:
  Path path_;
  bool is_untouched_;
  char decimal_mark_ = 0;
  std::string witness_;  // The value and line that showed the mark.
};

}  // namespace warpglass
