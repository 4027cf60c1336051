#include "report/store/schema.hpp"

#include "base/embedded.hpp"
#include "base/source_file.hpp"
#include "base/words.hpp"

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

std::vector<StoredTable> schema_tables() {
  std::string statements;
  for (const std::string& line : split(concatenate(".tables.sql"), '\n')) {
    statements += line.substr(0, line.find("--")) + ' ';
  }
  std::vector<StoredTable> tables;
  for (const std::string& statement : split(statements, ';')) {
    const size_t open = statement.find('(');
    if (open == std::string::npos) {
      continue;
    }
    const std::string name = split(statement.substr(0, open), ' ').back();
    tables.push_back({name.substr(name.find('.') + 1)});
    for (const std::string& column :
         split(statement.substr(open + 1, statement.rfind(')') - open - 1), ',')) {
      const std::vector<std::string> words = split(column, ' ');
      tables.back().columns.push_back({words.at(0), words.at(1)});
    }
  }
  return tables;
}

std::string schema_views_sql() {
  constexpr std::string_view kBlank = "{library_file_regex}";
  std::string sql = concatenate(".views.sql");
  return sql.replace(sql.find(kBlank), kBlank.size(), library_file_regex());
}

}  // namespace warpglass
