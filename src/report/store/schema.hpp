// The report format. schema/*.tables.sql declares what is stored and schema/*.views.sql what users
// query. A reader takes a missing table as empty and a missing column as null, so adding either
// needs no new format version; changing the meaning of what is stored does.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpglass {

// Properties of a run that `diagnose` recorded: what ended its window, and why it could take no
// counters.
constexpr const char* kPhasesProperty = "phases";
constexpr const char* kNoCountersProperty = "no_counters";

constexpr int kReportFormat = 1;
constexpr std::string_view kReportSuffix = ".warpglass";

std::string schema_tables_sql();
std::string schema_views_sql();

struct StoredTable {
  struct Column {
    std::string name;
    std::string type;  // One word.
  };
  std::string name;
  std::vector<Column> columns;
};

// What schema_tables_sql() declares. Asking DuckDB would take longer than most queries do.
std::vector<StoredTable> schema_tables();

}  // namespace warpglass
