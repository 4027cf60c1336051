// The types of `warpglass export`. Each declares itself, as those of export_formats.cpp do:
//
//   const ExportType kSqlite("sqlite", ".sqlite", "Tables as nsys exports them", export_sqlite);
#pragma once

#include <string_view>
#include <vector>

#include "report/store/report.hpp"
#include "ui/cli/options.hpp"

namespace warpglass {

struct ExportType {
  // `output` does not exist yet. It is a scratch name, which takes the user's once it is whole.
  using Write = void (*)(const Report& report, const Path& output);
  // Adds the options that only this type has.
  using Declare = void (*)(Options& options);

  // `suffix` ends the default file name, and tells the type where `--type` is not given.
  ExportType(std::string_view name, std::string_view suffix, std::string_view summary, Write write,
             Declare declare = nullptr);

  static std::vector<const ExportType*>& all();

  std::string_view name;
  std::string_view suffix;
  std::string_view summary;
  Write write;
  Declare declare;
};

// Fails with UsageError unless each of `names` is a type.
std::vector<const ExportType*> export_types(const Words& names);

// Writes each type beside the report and under its name, in place of any older file.
void export_beside(const Report& report, const std::vector<const ExportType*>& types);

}  // namespace warpglass
