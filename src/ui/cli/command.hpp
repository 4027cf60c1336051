// The commands. Each has one file, which declares it:
//
//   const Command kStats("stats", Command::kRead, "Print statistics", run_stats);
#pragma once

#include <string_view>
#include <vector>

#include "ui/cli/options.hpp"

namespace warpglass {

struct Command {
  // The headings of `warpglass --help`.
  enum Group { kRecord, kRead, kExchange, kReference };
  // Declares its options, parses them, does the work, and returns the exit status.
  using Run = int (*)(Options&);

  Command(std::string_view name, Group group, std::string_view summary, Run run);

  // By group, and then by name.
  static std::vector<const Command*>& all();
  // Null for an unknown name.
  static const Command* find(std::string_view name);
  // Throws UsageError for an unknown name.
  static const Command& named(const std::string& name);

  std::string_view name;
  Group group;
  std::string_view summary;
  Run run;
};

}  // namespace warpglass
