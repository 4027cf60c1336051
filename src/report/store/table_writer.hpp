// Appending rows to one stored table, at some tens of nanoseconds a row.
#pragma once

#include <concepts>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/store/database.hpp"

struct _duckdb_appender;
struct _duckdb_data_chunk;
struct _duckdb_logical_type;
struct _duckdb_vector;

namespace warpglass {

class BackgroundTasks;

// Ids start at 1, and 0 stands for "none".
using Id = int64_t;

// One value of a row. It refers to its text and does not copy it. Bytes that are not UTF-8 are
// replaced in a VARCHAR column and kept in a BLOB.
class Cell {
 public:
  Cell() = default;
  Cell(std::nullopt_t) {}
  Cell(std::integral auto value) : kind_(Kind::kInteger), integer_(static_cast<int64_t>(value)) {}
  Cell(double value) : kind_(Kind::kReal), real_(value) {}
  Cell(std::string_view value) : kind_(Kind::kText), text_(value) {}
  Cell(const std::string& value) : Cell(std::string_view(value)) {}
  Cell(const char* value) : Cell(std::string_view(value)) {}
  template <class T>
  Cell(const std::optional<T>& value) : Cell(value ? Cell(*value) : Cell()) {}

 private:
  friend class TableWriter;
  enum class Kind { kNull, kInteger, kReal, kText };
  Kind kind_ = Kind::kNull;
  int64_t integer_ = 0;
  double real_ = 0;
  std::string_view text_;
};

inline Cell or_null(Id id) { return id != 0 ? Cell(id) : Cell(); }
inline Cell or_null(std::string_view text) { return text.empty() ? Cell() : Cell(text); }

class TableWriter {
 public:
  // `columns` is a comma-separated list. The table's other columns stay null. Full chunks of rows
  // are stored by `storing`, which must be idle now and at destruction.
  TableWriter(const Database& database, BackgroundTasks& storing, const std::string& table,
              std::string_view columns);
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;
  ~TableWriter();

  // One cell for each of the columns, in their order.
  void add(std::initializer_list<Cell> cells);

  // Makes the rows so far visible to queries.
  void flush();

 private:
  struct Slot {
    size_t index = 0;
    int type = 0;
    _duckdb_vector* vector = nullptr;
    void* values = nullptr;
    uint64_t* validity = nullptr;
  };

  void start_chunk();
  void append_chunk();
  void set(Slot& slot, const Cell& cell) const;
  void check(bool succeeded) const;

  BackgroundTasks& storing_;
  _duckdb_appender* appender_ = nullptr;
  std::vector<_duckdb_logical_type*> types_;
  _duckdb_data_chunk* chunk_ = nullptr;
  std::vector<_duckdb_data_chunk*> all_chunks_;
  std::mutex spare_mutex_;
  std::vector<_duckdb_data_chunk*> spare_chunks_;
  std::vector<Slot> slots_;
  std::vector<size_t> unused_columns_;
  size_t capacity_ = 0;
  size_t rows_ = 0;
};

}  // namespace warpglass
