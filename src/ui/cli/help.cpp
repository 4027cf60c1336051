// Not CLI11's formatter, which would have to be overridden in every part to give this layout.
#include "ui/cli/help.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"
#include "ui/cli/remote.hpp"
#include "ui/text/terminal.hpp"

namespace warpglass {
namespace {

constexpr size_t kHelpColumn = 34;

// "REPORTS...", or the words themselves where there is a choice.
std::string argument_name(const OptionSyntax& argument) {
  if (!argument.values.empty() && argument.placeholder == join(argument.values, "|")) {
    return argument.placeholder;
  }
  std::string name = argument.names.front();
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name + (argument.placeholder.ends_with("...") ? "..." : "");
}

std::string entry(const OptionSyntax& option) {
  const std::string left =
      option.is_positional()
          ? "  " + argument_name(option)
          : text("  {}{}{}{}", option.names.front().starts_with("--") ? "    " : "",
                 join(option.names, ", "), option.placeholder.empty() ? "" : " ",
                 option.placeholder);
  const std::string fallback = text(" [{}]", option.fallback);
  const bool adds_fallback = !option.fallback.empty() && !option.help.ends_with(fallback);
  const bool fits = left.size() + 2 <= kHelpColumn;
  return (fits ? "" : left + '\n') + wrap(option.help + (adds_fallback ? fallback : ""),
                                          text("{:{}}", fits ? left : "", kHelpColumn));
}

}  // namespace

CommandSyntax syntax_of(const Command& command) {
  try {
    Options options(std::string(command.name), "", {"--help"});
    run_here_or_remotely(command, options);
  } catch (const HelpWanted& wanted) {
    return wanted.syntax;
  }
  return {};
}

std::string overview_help() {
  constexpr std::array kHeadings = {"Record", "Read", "Look at and convert", "Reference"};
  std::string screen =
      "Warpglass, a profiler for CUDA programs.\n\n"
      "Usage: warpglass COMMAND [OPTIONS]\n"
      "       warpglass PROGRAM [ARGUMENTS...]   the same as `diagnose`; start here\n"
      "       warpglass REPORT                   the same as `view`\n"
      "       warpglass --version\n";
  int group = -1;
  for (const Command* command : Command::all()) {
    if (std::exchange(group, command->group) != command->group) {
      screen += text("\n{}\n", kHeadings[group]);
    }
    screen += text("  {:<12}{}\n", command->name, command->summary);
  }
  return screen + "\n`warpglass COMMAND --help` lists a command's options.\n";
}

std::string command_help(const CommandSyntax& syntax) {
  std::string usage;
  std::string arguments;
  std::string options;
  for (const OptionSyntax& option : syntax.options) {
    if (option.is_positional()) {
      usage += text(" [{}]", argument_name(option));
      arguments += entry(option);
    } else if (!option.help.empty()) {
      options += entry(option);
    }
  }
  std::string examples;
  for (const std::string& line : split(syntax.examples, '\n')) {
    examples += text("  {}\n", line.substr(line.find_first_not_of(' ')));
  }
  const auto part = [](const char* heading, const std::string& lines) {
    return lines.empty() ? "" : text("\n{}:\n{}", heading, lines);
  };
  return text("{}.\n\nUsage: warpglass {}{}{}\n", syntax.description, syntax.command,
              options.empty() ? "" : " [OPTIONS]",
              syntax.runs_program ? " [--] PROGRAM [ARGUMENTS...]" : usage) +
         part("Arguments", arguments) + part("Options", options) + part("Examples", examples);
}

}  // namespace warpglass
