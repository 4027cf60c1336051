#include "report/formats/copy_rows.hpp"

#include <duckdb.h>

#include "base/error.hpp"

namespace warpglass {
namespace {

struct Transfer {
  duckdb_prepared_statement statement = nullptr;
  duckdb_pending_result pending = nullptr;
  duckdb_result result{};
  duckdb_appender appender = nullptr;

  ~Transfer() {
    duckdb_appender_destroy(&appender);
    duckdb_destroy_result(&result);
    duckdb_destroy_pending(&pending);
    duckdb_destroy_prepare(&statement);
  }
};

void check(const char* error) {
  if (error != nullptr) {
    fail("{}", error);
  }
}

}  // namespace

void copy_rows(const Database& source, const std::string& sql, const Database& target,
               const std::string& table) {
  Transfer transfer;
  duckdb_prepare(source.connection(), sql.c_str(), &transfer.statement);
  check(duckdb_prepare_error(transfer.statement));
  duckdb_pending_prepared_streaming(transfer.statement, &transfer.pending);
  duckdb_execute_pending(transfer.pending, &transfer.result);
  duckdb_appender_create(target.connection(), "stored", table.c_str(), &transfer.appender);
  while (duckdb_data_chunk chunk = duckdb_fetch_chunk(transfer.result)) {
    const duckdb_state state = duckdb_append_data_chunk(transfer.appender, chunk);
    duckdb_destroy_data_chunk(&chunk);
    check(state == DuckDBSuccess ? nullptr : duckdb_appender_error(transfer.appender));
  }
  check(duckdb_result_error(&transfer.result));
  if (duckdb_appender_flush(transfer.appender) != DuckDBSuccess) {
    check(duckdb_appender_error(transfer.appender));
  }
}

}  // namespace warpglass
