#include "report/schema.hpp"

#include "base/embedded.hpp"

namespace warpglass {

std::span<const EmbeddedFile> schema_files();

namespace {

std::string concatenate(std::string_view suffix) {
  std::string sql;
  for (const EmbeddedFile& file : schema_files()) {
    if (file.name.ends_with(suffix)) {
      sql += file.text;
    }
  }
  return sql;
}

}  // namespace

std::string schema_tables_sql() { return "CREATE SCHEMA stored;" + concatenate(".tables.sql"); }

std::string schema_views_sql() { return concatenate(".views.sql"); }

}  // namespace warpglass
