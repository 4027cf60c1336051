// The report format. schema/*.tables.sql declares what is stored and schema/*.views.sql what users
// query. A reader takes a missing table as empty and a missing column as null, so adding either
// needs no new format version; changing the meaning of what is stored does.
#pragma once

#include <string>
#include <string_view>

namespace warpglass {

constexpr int kReportFormat = 1;
constexpr std::string_view kReportSuffix = ".warpglass";

std::string schema_tables_sql();
std::string schema_views_sql();

}  // namespace warpglass
