#include "ui/cli/options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

const Words kTruths = {"true", "false", "yes", "no", "on", "off", "1", "0", "none"};

// Zero stands for "not given".
template <class Number>
std::string fallback_of(Number number) {
  return number > 0 ? text("{}", number) : "";
}

}  // namespace

Options::Options(const std::string& command, const std::string& description, Words arguments)
    : app_(std::make_unique<CLI::App>()),
      syntax_{command, description},
      arguments_(std::move(arguments)) {
  app_->option_defaults()->take_last();
}

Options::~Options() = default;

OptionSyntax& Options::describe(const std::string& names, const std::string& help,
                                const std::string& placeholder, const std::string& fallback) {
  return syntax_.options.emplace_back(split(names, ','), help, placeholder, fallback);
}

void Options::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag(names, target);
  describe(names, help, "");
}

void Options::boolean(const std::string& names, bool& target, const std::string& help,
                      const Words& modes) {
  const auto as_truth = [modes](const std::string& word) -> std::string {
    const bool is_mode = contains(modes, word.substr(0, word.find(',')));
    return is_mode ? "true" : word == "none" ? "false" : word;
  };
  app_->add_option(names, target)->transform(as_truth);
  OptionSyntax& option = describe(names, help, "[BOOL]", target ? "true" : "");
  option.values = {"true", "false"};
  option.bare_values = kTruths;
  option.bare_values.insert(option.bare_values.end(), modes.begin(), modes.end());
}

void Options::optional_value(const std::string& names, std::string& target, const Words& values,
                             const std::string& help) {
  app_->add_option(names, target);
  OptionSyntax& option = describe(names, help, text("[{}]", values.front()));
  option.values = option.bare_values = values;
}

void Options::value(const std::string& names, std::string& target, const std::string& help) {
  app_->add_option(names, target);
  describe(names, help, "TEXT", target);
}

void Options::value(const std::string& names, int64_t& target, const std::string& help) {
  app_->add_option(names, target);
  describe(names, help, "N", fallback_of(target));
}

void Options::value(const std::string& names, double& target, const std::string& help) {
  app_->add_option(names, target);
  describe(names, help, "NUMBER", fallback_of(target));
}

void Options::choice(const std::string& names, std::string& target, const Words& choices,
                     const std::string& help) {
  app_->add_option(names, target)->transform(CLI::IsMember(choices, CLI::ignore_case));
  describe(names, help, join(choices, "|"), target).values = choices;
}

void Options::values(const std::string& names, Words& target, const std::string& help) {
  // Taking the raw words keeps CLI11 from reading "[a,b]" as a list.
  const bool is_positional = describe(names, help, "TEXT...").is_positional();
  const auto keep = [&target](const CLI::results_t& words) {
    target = words;
    return true;
  };
  app_->add_option(names, keep)
      ->expected(1, is_positional ? -1 : 1)
      ->allow_extra_args(is_positional)
      ->take_all();
}

void Options::list(const std::string& names, Words& target, const std::string& help) {
  const auto keep = [&target](const CLI::results_t& words) {
    target = split(join(words, ","), ',');
    return true;
  };
  app_->add_option(names, keep)->take_all();
  describe(names, help, "A,B", join(target, ","));
}

void Options::ignored(const std::string& names, bool takes_value, const std::string& reason) {
  const auto tell = [name = split(names, ',').back(), reason](const CLI::results_t&) {
    notice("{} has no effect: {}.", name, reason);
    return true;
  };
  app_->add_option(names, tell)->expected(takes_value ? 1 : 0);
  describe(names, "", takes_value ? "TEXT" : "");
}

void Options::ignored_boolean(const std::string& names, const std::string& reason) {
  ignored(names, true, reason);
  syntax_.options.back().bare_values = kTruths;
  syntax_.options.back().bare_values.emplace_back("auto");
}

void Options::suggest(const std::string& name, const Words& values) {
  for (OptionSyntax& option : syntax_.options) {
    if (contains(option.names, name)) {
      option.values = values;
    }
  }
}

void Options::program(Words& target) {
  program_ = &target;
  syntax_.runs_program = true;
}

void Options::examples(const std::string& text) { syntax_.examples = text; }

void Options::parse() {
  auto [ours, rest, wants_help] = split_words(syntax_, arguments_);
  if (wants_help) {
    throw HelpWanted{syntax_};
  }
  if (program_ != nullptr) {
    *program_ = std::move(rest);
  } else {
    ours.insert(ours.end(), rest.begin(), rest.end());
  }
  try {
    app_->parse(Words(ours.rbegin(), ours.rend()));
  } catch (const CLI::ParseError& error) {
    fail<UsageError>("{}. See `warpglass {} --help`.", error.what(), syntax_.command);
  }
  if (parsed_) {
    parsed_(ours, program_ != nullptr ? *program_ : Words());
  }
}

bool Options::was_given(const std::string& name) const { return app_->count(name) > 0; }

}  // namespace warpglass
