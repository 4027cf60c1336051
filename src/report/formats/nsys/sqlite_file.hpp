// An SQLite file, read or written. Failures are thrown as Error and name the file.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "base/files.hpp"
#include "report/store/database.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace warpglass {

// One row of SqliteFile::read. Columns are numbered as they were asked for.
class SqliteRow {
 public:
  SqliteRow(sqlite3_stmt* statement, const Path& file, std::string_view table)
      : statement_(statement), file_(file), table_(table) {}

  // Both fail where the value is of another type, and `integer` where it is null.
  int64_t integer(int column) const;
  std::optional<int64_t> maybe(int column) const;

  double real(int column) const;
  // Also a blob's bytes. Empty for null.
  std::string_view text(int column) const;

  // Fails with the file, table and row, and then `problem`.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  sqlite3_stmt* statement_;
  const Path& file_;
  std::string_view table_;
};

class SqliteFile {
 public:
  enum class Mode { kRead, kCreate };

  // `name` is the file as the user knows it.
  SqliteFile(const Path& path, Path name, Mode mode);
  SqliteFile(const SqliteFile&) = delete;
  SqliteFile& operator=(const SqliteFile&) = delete;
  ~SqliteFile();

  // Views do not count: they would run the file's own SQL.
  bool has_table(const std::string& table) const { return tables_.contains(table); }

  // A missing table has no rows. `columns` is separated by spaces; one that ends in "?" may be
  // missing, and then reads as null.
  void read(const std::string& table, std::string_view columns,
            const std::function<void(const SqliteRow&)>& reader, std::string_view order = {}) const;

  void execute(const std::string& sql) const;

  // Appends the rows of a query on `source`, which has a column for each of the table's.
  void append(const std::string& table, const Database& source, const std::string& sql) const;

 private:
  class Statement;
  void distrust(uintmax_t file_bytes);
  void check(bool succeeded) const;

  Path name_;
  Mode mode_;
  sqlite3* database_ = nullptr;
  std::set<std::string> tables_;
  mutable int64_t steps_ = 0;  // Of the table being read.
  int64_t most_steps_ = 0;
};

}  // namespace warpglass
