#include "ui/cli/command_line.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "record/recorder/program.hpp"
#include "ui/cli/help.hpp"
#include "workflow/recording/report_name.hpp"

namespace warpglass {
namespace {
namespace fs = std::filesystem;

constexpr std::array kMonitorWords = {"dmon",
                                      "-l",
                                      "-lms",
                                      "--loop",
                                      "--loop-ms",
                                      "-L",
                                      "--list-gpus",
                                      "--id",
                                      "--live",
                                      "--query-gpu",
                                      "--query-compute-apps",
                                      "--help-query-gpu",
                                      "--help-query-compute-apps"};

std::string flag_of(const std::string& word) { return word.substr(0, word.find('=')); }

bool names_gpus(const std::string& value) {
  return value.starts_with("GPU-") ||
         (value.find_first_not_of("0123456789abcdefABCDEF:.,") == std::string::npos &&
          (value.find(':') != std::string::npos ||
           value.find_first_not_of("0123456789,") == std::string::npos));
}

// The words that are not a program's own. Where they are no options of `kernels`, only a plain sign
// tells where a program begins.
Words before_program(const Words& words) {
  try {
    const SplitWords split = split_words(syntax_of(*Command::find("kernels")), words);
    if (!split.rest.empty() && split.rest.front() != "dmon") {
      return split.options;
    }
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): the chosen command says why.
  }
  return {words.begin(), std::ranges::find_if(words, [](const std::string& word) {
            return word == "--" || word.starts_with("./");
          })};
}

// -i chooses GPUs for one tool, and a report for the other.
const char* command_for_flags(const Words& line) {
  const Words words = before_program(line);
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string flag = flag_of(*word);
    const std::string value = flag != *word             ? word->substr(flag.size() + 1)
                              : word + 1 != words.end() ? word[1]
                                                        : "none";
    if ((flag == "-i" && names_gpus(value)) || std::ranges::count(kMonitorWords, flag) > 0) {
      return "monitor";
    }
  }
  return "kernels";
}

bool is_program(const std::string& word) {
  const char* search_path = std::getenv("PATH");
  try {
    find_program(word, search_path ? search_path : "");
    return true;
  } catch (const Error&) {
    return false;
  }
}

const char* command_for(const Words& words) {
  const std::string& first = words.front();
  if (first == "--") {
    return "diagnose";
  }
  if (first.starts_with('-') || first == "dmon") {
    return command_for_flags(words);
  }
  if (without_report_suffix(first) != first || first.ends_with(kJournalSuffix)) {
    return "view";
  }
  if (is_program(first)) {
    return "diagnose";
  }
  std::error_code none;
  const bool is_file = fs::is_regular_file(first, none);
  if (fs::exists(first + ".warpglass", none) ||
      (is_file && (first.ends_with(".json") || first.ends_with(".gz") ||
                   first.ends_with(".sqlite") || first.ends_with(".csv")))) {
    return "view";
  }
  // `diagnose` says why it cannot be run.
  return is_file || first.find('/') != std::string::npos ? "diagnose" : nullptr;
}

// nvidia-smi has a long flag with one dash, and a flag whose value may be left out.
void spell_out_loops(Words& words) {
  for (size_t index = 1; index < words.size(); ++index) {
    if (flag_of(words[index]) == "-lms") {
      words[index].replace(0, 4, "--loop-ms");
    } else if ((words[index] == "-l" || words[index] == "--loop") &&
               (index + 1 == words.size() || words[index + 1].starts_with('-'))) {
      words[index] = "--loop=5";
    }
  }
}

}  // namespace

Words with_command(const std::string& program_name, Words words) {
  const std::string first = words.empty() ? "" : words.front();
  const bool is_link = program_name == "nvidia-smi" || program_name == "ncu";
  if (words.size() == 1 && (first == "--version" || first == "-v")) {
    return {"--version"};
  }
  if (!is_link && (first == "help" || first == "--help" || first == "-h")) {
    return words.size() > 1 ? Words{words[1], "--help"} : Words{"--help"};
  }
  const char* command = nullptr;
  if (is_link) {
    command = program_name == "ncu" ? "kernels" : "monitor";
  } else if (program_name != "nsys" && !words.empty() && Command::find(first) == nullptr) {
    command = command_for(words);
  }
  if (command != nullptr) {
    words.insert(words.begin(), command);
  }
  if (!words.empty() && words.front() == "monitor") {
    spell_out_loops(words);
  }
  return words;
}

}  // namespace warpglass
