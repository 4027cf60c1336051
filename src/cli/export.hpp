// The types of `warpglass export`. Each has one file, export_TYPE.cpp, which declares it:
//
//   const ExportType kSqlite("sqlite", ".sqlite", "Tables as nsys exports them", export_sqlite);
#pragma once

#include <string_view>
#include <vector>

#include "report/report.hpp"

namespace warpglass {

struct ExportType {
  // `output` does not exist yet. It is a scratch name, which takes the user's once it is whole.
  using Write = void (*)(const Report& report, const Path& output);

  // `suffix` ends the default file name, and tells the type where `--type` is not given.
  ExportType(std::string_view name, std::string_view suffix, std::string_view summary, Write write);

  static std::vector<const ExportType*>& all();

  std::string_view name;
  std::string_view suffix;
  std::string_view summary;
  Write write;
};

}  // namespace warpglass
