// Takes the place of the report's writer, whose database costs 50 ms for each input. It still
// reads every text, so that the sanitizer sees one that has dangled.
#include "report/store/background_tasks.hpp"
#include "report/store/writer.hpp"

namespace warpglass {

Database::Database() = default;
Database::~Database() { connection_ = nullptr; }
void Database::execute(const std::string&) const {}
Value Database::scalar(const std::string&, const Parameters&) const { return {}; }

TableWriter::TableWriter(const Database&, BackgroundTasks& storing, const std::string&,
                         std::string_view)
    : storing_(storing) {}
TableWriter::~TableWriter() = default;

void TableWriter::add(std::initializer_list<Cell> cells) {
  for (const Cell& cell : cells) {
    rows_ += std::string(cell.text_).size();
  }
}

ReportWriter::ReportWriter(const std::optional<Path>&)
    : has_views_(false), storing_(std::make_unique<BackgroundTasks>(1)) {}
ReportWriter::~ReportWriter() = default;

TableWriter& ReportWriter::table(const std::string& name, const std::string& columns) {
  auto& table = tables_[{}];
  if (!table) {
    table = std::make_unique<TableWriter>(database_, *storing_, name, columns);
  }
  return *table;
}

Id& ReportWriter::last_id(const std::string& name) { return last_ids_[name]; }

const Database& ReportWriter::database() { return database_; }

void ReportWriter::finish(const Path&) {}

}  // namespace warpglass
