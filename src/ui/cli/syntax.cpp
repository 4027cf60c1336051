// CLI11 cannot take the word after an option only if it is one of its values, as nsys does.
#include "ui/cli/syntax.hpp"

#include <algorithm>
#include <cctype>
#include <deque>
#include <optional>

#include "base/error.hpp"

namespace warpglass {
namespace {

// Negative numbers, `-` and SQL that begins with a comment are not options.
bool is_option(const std::string& word) {
  const size_t dashes = word.starts_with("--") ? 2 : 1;
  return word.starts_with('-') && std::isalpha(static_cast<unsigned char>(word[dashes])) != 0;
}

bool is_bare_value(const OptionSyntax& option, const std::string& word) {
  std::string first = word.substr(0, word.find_first_of(",:"));
  std::ranges::transform(first, first.begin(), [](unsigned char c) { return std::tolower(c); });
  return contains(option.bare_values, first);
}

[[noreturn]] void refuse(const CommandSyntax& syntax, const std::string& name) {
  Words long_names;
  for (const OptionSyntax& option : syntax.options) {
    if (!option.is_positional()) {
      long_names.push_back(option.names.back());
    }
  }
  const auto longer = std::ranges::find_if(
      long_names, [&](const std::string& known) { return known.starts_with(name); });
  const Words nearest =
      longer != long_names.end() ? Words{*longer} : nearest_words(name, long_names, 1);
  fail<UsageError>("`{0}` has no option {1}. {2}See `warpglass {0} --help`.", syntax.command, name,
                   name.starts_with("--") && !nearest.empty()
                       ? text("The nearest is {}. ", nearest.front())
                       : "");
}

// Takes one option off the front: `--name=VALUE`, `--name VALUE`, `-nVALUE`, `-n=VALUE`, `-n
// VALUE`, or the first letter of several, as in `-fo NAME`.
void take_option(const CommandSyntax& syntax, std::deque<std::string>& words, Words& taken) {
  const std::string word = std::move(words.front());
  words.pop_front();
  const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
  const OptionSyntax* option = syntax.find(name);
  if (option == nullptr) {
    refuse(syntax, name);
  }
  const bool takes_value = !option->placeholder.empty();
  const bool may_be_bare = !option->bare_values.empty();
  const auto is_value = [&](const std::string& next) {
    return takes_value && (!may_be_bare || is_bare_value(*option, next));
  };
  const std::string tail = word.substr(name.size());
  std::optional<std::string> value;
  if (tail.starts_with('=')) {
    value = tail.substr(1);
  } else if (!tail.empty() && is_value(tail)) {
    value = tail;
  } else if (!tail.empty()) {
    words.push_front("-" + tail);
  } else if (!words.empty() && is_value(words.front())) {
    value = std::move(words.front());
    words.pop_front();
  }
  if (value.has_value() != takes_value && !may_be_bare) {
    fail<UsageError>("{} {} value. See `warpglass {} --help`.", name,
                     takes_value ? "needs a" : "takes no", syntax.command);
  }
  taken.push_back(name);
  if (takes_value) {
    taken.push_back(value ? *value : option->bare_values.front());
  }
}

}  // namespace

bool contains(const Words& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

const OptionSyntax* CommandSyntax::find(const std::string& name) const {
  const auto found = std::ranges::find_if(
      options, [&](const OptionSyntax& option) { return contains(option.names, name); });
  return found != options.end() ? &*found : nullptr;
}

SplitWords split_words(const CommandSyntax& syntax, const Words& words) {
  SplitWords split;
  std::deque<std::string> left(words.begin(), words.end());
  while (!left.empty() && left.front() != "--") {
    if (left.front() == "--help" || left.front() == "-h") {
      return {.wants_help = true};
    }
    if (is_option(left.front())) {
      take_option(syntax, left, split.options);
    } else if (syntax.runs_program) {
      break;
    } else {
      split.options.push_back(std::move(left.front()));
      left.pop_front();
    }
  }
  const bool drops_dashes = syntax.runs_program && !left.empty() && left.front() == "--";
  split.rest.assign(left.begin() + (drops_dashes ? 1 : 0), left.end());
  return split;
}

}  // namespace warpglass
