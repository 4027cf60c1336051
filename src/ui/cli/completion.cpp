#include "ui/cli/completion.hpp"

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "ui/cli/command.hpp"
#include "ui/cli/help.hpp"

namespace warpglass {

std::span<const EmbeddedFile> completion_scripts();

namespace {

constexpr const char* kFiles = "files\n";
constexpr const char* kWords = "words\n";

std::string offer(const std::string& typed, std::string_view word, std::string_view help = "") {
  return word.starts_with(typed) ? text("{}\t{}\n", word, help) : "";
}

std::string complete_command(const std::string& typed) {
  std::string lines;
  for (const Command* command : Command::all()) {
    lines += offer(typed, command->name, command->summary);
  }
  if (typed.starts_with('-')) {
    lines += offer(typed, "--help") + offer(typed, "--version");
  }
  return lines.empty() ? kFiles : kWords + lines;
}

// `typed` may begin with the option's name and =, and with a list's earlier items.
std::string complete_value(const OptionSyntax& option, const std::string& typed) {
  const std::string before = typed.substr(0, typed.find_last_of("=,") + 1);
  std::string lines;
  for (const std::string& value : option.values) {
    lines += offer(typed, before + value);
  }
  return option.values.empty() ? kFiles : kWords + lines;
}

std::string complete_option(const CommandSyntax& syntax, const std::string& typed) {
  if (const size_t equals = typed.find('='); equals != std::string::npos) {
    const OptionSyntax* option = syntax.find(typed.substr(0, equals));
    return option != nullptr ? complete_value(*option, typed) : kWords;
  }
  std::string lines = kWords + offer(typed, "--help", "List the options");
  for (const OptionSyntax& option : syntax.options) {
    for (const std::string& name : option.names) {
      lines += option.help.empty() ? "" : offer(typed, name, option.help);
    }
  }
  return lines;
}

std::string complete_word(const CommandSyntax& syntax, Words before, const std::string& typed) {
  const OptionSyntax* last = before.empty() ? nullptr : syntax.find(before.back());
  const bool is_value = last != nullptr && !last->is_positional() && !last->placeholder.empty() &&
                        last->bare_values.empty();
  before.resize(before.size() - (is_value ? 1 : 0));
  if (!split_words(syntax, before).rest.empty()) {
    return kFiles;
  }
  if (is_value) {
    return complete_value(*last, typed);
  }
  if (typed.starts_with('-')) {
    return complete_option(syntax, typed);
  }
  for (const OptionSyntax& option : syntax.options) {
    if (option.is_positional()) {
      return complete_value(option, typed);
    }
  }
  return syntax.runs_program ? "programs\n" : kWords;
}

int run_completion(Options& options) {
  std::string shell;
  options.choice("shell", shell, {"bash", "zsh", "fish"}, "The shell to print the script for");
  options.examples(
      "source <(warpglass completion bash)     # in ~/.bashrc\n"
      "source <(warpglass completion zsh)      # in ~/.zshrc, after compinit\n"
      "warpglass completion fish | source      # in ~/.config/fish/config.fish");
  options.parse();
  for (const EmbeddedFile& script : completion_scripts()) {
    if (script.name == "warpglass." + shell) {
      fmt::print("{}", script.text);
      return 0;
    }
  }
  fail<UsageError>("name the shell: warpglass completion bash, zsh or fish.");
}

const Command kCompletion("completion", Command::kReference, "Print a shell's completion script",
                          run_completion);

}  // namespace

std::string completions(const Words& words) {
  if (words.size() < 2 || (words.size() == 2 && words.front() == "help")) {
    return complete_command(words.empty() ? "" : words.back());
  }
  const Command* command = Command::find(words.front());
  if (command == nullptr) {
    return kFiles;
  }
  try {
    return complete_word(syntax_of(*command), {words.begin() + 1, words.end() - 1}, words.back());
  } catch (const UsageError&) {
    return kFiles;
  }
}

}  // namespace warpglass
