#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "cli/command.hpp"
#include "cli/command_line.hpp"
#include "cli/remote.hpp"
#include "gpu/sampler_protocol.hpp"
#include "telemetry/sampler.hpp"

namespace warpglass {

Command::Command(std::string_view name, Group group, std::string_view summary, Run run)
    : name(name), group(group), summary(summary), run(run) {
  all().push_back(this);
}

std::vector<const Command*>& Command::all() {
  static std::vector<const Command*> commands;
  return commands;
}

namespace {

void print_help(FILE* out) {
  constexpr std::array kHeadings = {"Record", "Read", "Look at and convert", "Reference"};
  fmt::print(out,
             "Warpglass, a profiler for CUDA programs.\n\nUsage: warpglass COMMAND [OPTIONS]\n");
  std::ranges::sort(Command::all(), {}, [](const Command* command) {
    return std::pair(command->group, command->name);
  });
  int group = -1;
  for (const Command* command : Command::all()) {
    if (std::exchange(group, command->group) != command->group) {
      fmt::print(out, "\n{}\n", kHeadings[group]);
    }
    fmt::print(out, "  {:<11}{}\n", command->name, command->summary);
  }
  fmt::print(out, "\n`warpglass COMMAND --help` lists a command's options.\n");
}

int run(const Path& program, Words words) {
  if (!words.empty() && words.front() == kSamplerArgument) {
    return run_sampler(std::span(words).subspan(1));
  }
  words = with_command(program.filename(), std::move(words));
  if (words.empty()) {
    print_help(stderr);
    return 2;
  }
  const std::string name = words.front();
  if (name == "--help" || name == "-h" || name == "help") {
    print_help(stdout);
    return 0;
  }
  if (name == "--version") {
    fmt::print("warpglass {}\n", WARPGLASS_VERSION);
    return 0;
  }
  words.erase(words.begin());
  Words names;
  for (const Command* command : Command::all()) {
    if (command->name == name) {
      Options options(name, std::string(command->summary), std::move(words));
      return run_here_or_remotely(*command, options);
    }
    names.emplace_back(command->name);
  }
  fail<UsageError>("`{}` is not a command. The nearest is `{}`; see `warpglass --help`.", name,
                   join(nearest_words(name, names, 1), ""));
}

}  // namespace
}  // namespace warpglass

int main(int argc, char** argv) {
  try {
    const int status = warpglass::run(argv[0], {argv + 1, argv + argc});
    if (std::fflush(stdout) != 0) {
      warpglass::fail("cannot write the output: {}.", warpglass::system_error_text());
    }
    return status;
  } catch (const warpglass::HelpShown&) {
    return 0;
  } catch (const warpglass::UsageError& error) {
    warpglass::notice("{}", error.what());
    return 2;
  } catch (const std::exception& error) {
    warpglass::notice("{}", error.what());
    return 1;
  }
}
