#include "ui/cli/command.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/words.hpp"

namespace warpglass {

Command::Command(std::string_view name, Group group, std::string_view summary, Run run)
    : name(name), group(group), summary(summary), run(run) {
  const auto order = [](const Command* command) {
    return std::pair(command->group, command->name);
  };
  all().insert(std::ranges::upper_bound(all(), order(this), {}, order), this);
}

std::vector<const Command*>& Command::all() {
  static std::vector<const Command*> commands;
  return commands;
}

const Command* Command::find(std::string_view name) {
  const auto found = std::ranges::find(all(), name, &Command::name);
  return found != all().end() ? *found : nullptr;
}

const Command& Command::named(const std::string& name) {
  if (const Command* command = find(name)) {
    return *command;
  }
  // Commands of nsys that have another name here.
  const std::map<std::string, std::string> others = {
      {"launch", "profile --start-later --session-new NAME PROGRAM"},
      {"shutdown", "stop"},
      {"cancel", "stop"},
      {"status", "doctor"},
      {"recipe", "analyze"},
  };
  if (const auto other = others.find(name); other != others.end()) {
    fail<UsageError>("`{}` is not a command. Use `warpglass {}`.", name, other->second);
  }
  Words names;
  for (const Command* command : all()) {
    names.emplace_back(command->name);
  }
  fail<UsageError>(
      "`{}` is not a command, a program or a report. The nearest command is `{}`; see `warpglass "
      "--help`.",
      name, nearest_words(name, names, 1).front());
}

}  // namespace warpglass
