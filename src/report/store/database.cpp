#include "report/store/database.hpp"

#include <duckdb.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/error.hpp"

namespace warpglass {
namespace {

constexpr std::chrono::seconds kLongestScan = std::chrono::minutes(10);

// One of DuckDB's handles, with the function that destroys it.
template <class Handle, void (*Destroy)(Handle*)>
struct Owned {
  Handle handle{};
  Owned() = default;
  explicit Owned(Handle owned) : handle(owned) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { Destroy(&handle); }
};
using Statement = Owned<duckdb_prepared_statement, duckdb_destroy_prepare>;
using Result = Owned<duckdb_result, duckdb_destroy_result>;
using Chunk = Owned<duckdb_data_chunk, duckdb_destroy_data_chunk>;

std::string quote(std::string_view text, char mark) {
  std::string quoted(1, mark);
  for (const char letter : text) {
    quoted.append(letter == mark ? 2 : 1, letter);
  }
  return quoted + mark;
}

void prepare(duckdb_connection connection, const std::string& sql, const Parameters& parameters,
             Statement& statement) {
  if (duckdb_prepare(connection, sql.c_str(), &statement.handle) != DuckDBSuccess) {
    const std::string_view error = duckdb_prepare_error(statement.handle);
    if (error.ends_with("multiple statements at once!")) {
      fail("give one statement. A PIVOT counts as one only with its values: ON x IN (1, 2).");
    }
    fail("{}", error);
  }
  if (duckdb_prepared_statement_type(statement.handle) != DUCKDB_STATEMENT_TYPE_SELECT) {
    fail("a report can only be read. Give one SELECT, DESCRIBE, SHOW or SUMMARIZE statement.");
  }
  for (idx_t i = 0; i < parameters.size(); ++i) {
    const Value& value = parameters[i];
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      duckdb_bind_int64(statement.handle, i + 1, *integer);
    } else if (const auto* real = std::get_if<double>(&value)) {
      duckdb_bind_double(statement.handle, i + 1, *real);
    } else if (const auto* string = std::get_if<std::string>(&value)) {
      duckdb_bind_varchar_length(statement.handle, i + 1, string->data(), string->size());
    } else {
      duckdb_bind_null(statement.handle, i + 1);
    }
  }
}

// Interrupts the connection's query unless destroyed in time.
std::jthread start_watchdog(duckdb_connection connection, std::chrono::seconds deadline) {
  return std::jthread([=](const std::stop_token& finished) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, finished, deadline, [] { return false; });
    if (!finished.stop_requested()) {
      duckdb_interrupt(connection);
    }
  });
}

// Brings one column of a result to one of Batch's three types.
class ColumnReader {
 public:
  Batch::ColumnData read(duckdb_vector vector, duckdb_type type, size_t rows) {
    const void* values = duckdb_vector_get_data(vector);
    const uint64_t* validity = duckdb_vector_get_validity(vector);
    switch (type) {
      case DUCKDB_TYPE_BIGINT:
        return {Batch::Type::kInteger, values, validity};
      case DUCKDB_TYPE_INTEGER:
        integers_.assign(static_cast<const int32_t*>(values),
                         static_cast<const int32_t*>(values) + rows);
        return {Batch::Type::kInteger, integers_.data(), validity};
      case DUCKDB_TYPE_DOUBLE:
        return {Batch::Type::kReal, values, validity};
      default:
        return {Batch::Type::kText, values, validity};
    }
  }

 private:
  std::vector<int64_t> integers_;
};

// The type that DuckDB must convert a column to for ColumnReader, or null if it needs none.
const char* conversion_for(duckdb_type type) {
  switch (type) {
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_DOUBLE:
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
      return nullptr;
    case DUCKDB_TYPE_BOOLEAN:
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_UTINYINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_HUGEINT:
      return "BIGINT";
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DECIMAL:
      return "DOUBLE";
    default:
      return "VARCHAR";
  }
}

// Prepares `sql` such that ColumnReader can read every column, and returns the columns.
std::vector<Column> prepare_readable(duckdb_connection connection, const std::string& sql,
                                     const Parameters& parameters, Statement& statement) {
  prepare(connection, sql, parameters, statement);
  std::vector<Column> columns;
  std::string select_list;
  bool converts = false;
  const idx_t count = duckdb_prepared_statement_column_count(statement.handle);
  for (idx_t i = 0; i < count; ++i) {
    const char* name = duckdb_prepared_statement_column_name(statement.handle, i);
    columns.push_back({name ? name : ""});
    duckdb_free(const_cast<char*>(name));
    const char* type = conversion_for(duckdb_prepared_statement_column_type(statement.handle, i));
    converts = converts || type != nullptr;
    select_list += text("{}#{}{}{}", i ? ", " : "", i + 1, type ? "::" : "", type ? type : "");
  }
  if (converts) {
    const std::string body = sql.substr(0, sql.find_last_not_of("; \t\r\n") + 1);
    // A user's statement may have a comment after its semicolon, which brackets cannot hold.
    const std::string source = parameters.empty() && body.find(';') != std::string::npos
                                   ? text("query({})", sql_string(body))
                                   : text("(\n{}\n)", body);
    duckdb_destroy_prepare(&statement.handle);
    prepare(connection, text("SELECT {} FROM {}", select_list, source), parameters, statement);
  }
  return columns;
}

// DuckDB leaves a result's types open until its parameters' are known, so they are spelt out.
std::string with_typed_parameters(const std::string& sql, const Parameters& parameters) {
  constexpr std::array kTypes = {"VARCHAR", "BIGINT", "DOUBLE", "VARCHAR"};
  std::string typed;
  for (size_t at = 0; at < sql.size(); ++at) {
    typed += sql[at];
    const size_t number = at > 0 && sql[at - 1] == '$' ? sql[at] - '0' : 0;
    if (number >= 1 && number <= parameters.size()) {
      typed += text("::{}", kTypes[parameters[number - 1].index()]);
    }
  }
  return typed;
}

}  // namespace

double Batch::real(size_t row, size_t column) const {
  if (columns_[column].type == Type::kInteger || is_null(row, column)) {
    return static_cast<double>(integer(row, column));
  }
  return static_cast<const double*>(columns_[column].values)[row];
}

std::string_view Batch::text(size_t row, size_t column) const {
  if (is_null(row, column) || columns_[column].type != Type::kText) {
    return {};
  }
  auto* string = static_cast<duckdb_string_t*>(const_cast<void*>(columns_[column].values)) + row;
  return {duckdb_string_t_data(string), duckdb_string_t_length(*string)};
}

Value Batch::value(size_t row, size_t column) const {
  if (is_null(row, column)) {
    return {};
  }
  switch (columns_[column].type) {
    case Type::kInteger:
      return integer(row, column);
    case Type::kReal:
      return real(row, column);
    default:
      return std::string(text(row, column));
  }
}

std::string sql_string(std::string_view text) { return quote(text, '\''); }

std::string sql_name(std::string_view name) { return quote(name, '"'); }

Database::Database() {
  Owned<duckdb_config, duckdb_destroy_config> config;
  duckdb_create_config(&config.handle);
  duckdb_set_config(config.handle, "autoinstall_known_extensions", "false");
  duckdb_set_config(config.handle, "autoload_known_extensions", "false");
  if (duckdb_open_ext(nullptr, &database_, config.handle, nullptr) != DuckDBSuccess ||
      duckdb_connect(database_, &connection_) != DuckDBSuccess) {
    duckdb_close(&database_);
    fail("cannot start the report engine. Check the limits on memory and threads (ulimit -a).");
  }
}

Database::~Database() {
  duckdb_disconnect(&connection_);
  duckdb_close(&database_);
}

void Database::execute(const std::string& sql) const {
  Result result;
  if (duckdb_query(connection_, sql.c_str(), &result.handle) != DuckDBSuccess) {
    fail("{}", duckdb_result_error(&result.handle));
  }
}

std::vector<Column> Database::scan(const std::string& sql, const BatchReader& reader,
                                   const Parameters& parameters) const {
  const std::jthread watchdog = start_watchdog(connection_, kLongestScan);
  Statement statement;
  auto columns =
      prepare_readable(connection_, with_typed_parameters(sql, parameters), parameters, statement);
  Result result;
  if (duckdb_execute_prepared_streaming(statement.handle, &result.handle) == DuckDBSuccess) {
    std::vector<ColumnReader> readers(columns.size());
    std::vector<Batch::ColumnData> data(columns.size());
    while (true) {
      const Chunk chunk(duckdb_fetch_chunk(result.handle));
      if (chunk.handle == nullptr) {
        break;
      }
      const size_t rows = duckdb_data_chunk_get_size(chunk.handle);
      for (size_t i = 0; i < columns.size(); ++i) {
        data[i] = readers[i].read(duckdb_data_chunk_get_vector(chunk.handle, i),
                                  duckdb_column_type(&result.handle, i), rows);
      }
      reader(Batch(rows, data));
    }
  }
  if (duckdb_result_error_type(&result.handle) == DUCKDB_ERROR_INTERRUPT) {
    fail("the query was stopped at its limit of {} s.", kLongestScan.count());
  }
  if (const char* error = duckdb_result_error(&result.handle)) {
    fail("{}", error);
  }
  return columns;
}

std::vector<Column> Database::columns(const std::string& sql, const Parameters& parameters) const {
  Statement statement;
  return prepare_readable(connection_, with_typed_parameters(sql, parameters), parameters,
                          statement);
}

Table Database::query(const std::string& sql, const Parameters& parameters) const {
  Table table;
  const auto keep_rows = [&](const Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      Row& values = table.rows.emplace_back();
      values.reserve(batch.columns());
      for (size_t column = 0; column < batch.columns(); ++column) {
        values.push_back(batch.value(row, column));
      }
    }
  };
  table.columns = scan(sql, keep_rows, parameters);
  return table;
}

Value Database::scalar(const std::string& sql, const Parameters& parameters) const {
  const Table table = query(sql, parameters);
  return table.rows.empty() ? Value() : table.rows[0][0];
}

}  // namespace warpglass
