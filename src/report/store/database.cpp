#include "report/store/database.hpp"

#include <duckdb.h>

#include <thread>

#include "base/error.hpp"
#include "base/sleep.hpp"
#include "report/store/query.hpp"

namespace warpglass {
namespace {

std::string quote(std::string_view text, char mark) {
  std::string quoted(1, mark);
  for (const char letter : text) {
    quoted.append(letter == mark ? 2 : 1, letter);
  }
  return quoted + mark;
}

// Interrupts the connection's query unless destroyed in time.
std::jthread start_watchdog(duckdb_connection connection, std::chrono::seconds deadline) {
  return std::jthread([=](const std::stop_token& finished) {
    if (sleep_unless_stopped(finished, deadline)) {
      duckdb_interrupt(connection);
    }
  });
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

Database::Database(const Database& first, AnotherConnection) {
  if (duckdb_connect(first.database_, &connection_) != DuckDBSuccess) {
    fail("cannot connect to the report engine. Check the limit on memory (ulimit -a).");
  }
}

Database::~Database() {
  duckdb_disconnect(&connection_);
  duckdb_close(&database_);
}

void Database::execute(const std::string& sql) const {
  Owned<duckdb_result, duckdb_destroy_result> result;
  if (duckdb_query(connection_, sql.c_str(), &result.handle) != DuckDBSuccess) {
    fail_with_engine_error(*this, duckdb_result_error(&result.handle));
  }
}

std::vector<Column> Database::scan(const std::string& sql, const BatchReader& reader,
                                   const Parameters& parameters) const {
  const std::jthread watchdog = start_watchdog(connection_, kLongestScan);
  Query query(*this, sql, parameters);
  std::vector<Column> columns = query.make_readable();
  query.stream();
  query.read_batches(reader);
  return columns;
}

std::vector<Column> Database::columns(const std::string& sql, const Parameters& parameters) const {
  return Query(*this, sql, parameters).make_readable();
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
  const std::jthread watchdog = start_watchdog(connection_, kLongestScan);
  Query query(*this, sql, parameters);
  table.columns = query.make_readable();
  query.run();
  query.read_batches(keep_rows);
  return table;
}

Value Database::scalar(const std::string& sql, const Parameters& parameters) const {
  const Table table = query(sql, parameters);
  return table.rows.empty() ? Value() : table.rows[0][0];
}

}  // namespace warpglass
