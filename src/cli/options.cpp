#include "cli/options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"

namespace warpglass {

Options::Options(const std::string& command, const std::string& description, Words arguments)
    : app_(std::make_unique<CLI::App>(description, "warpglass " + command)),
      arguments_(std::move(arguments)) {
  app_->option_defaults()->take_last();
  app_->get_formatter()->column_width(36);
  app_->get_formatter()->right_column_width(64);
  app_->get_formatter()->enable_footer_formatting(false);
}

Options::~Options() = default;

void Options::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag(names, target, help);
}

void Options::allow_bare(const std::string& names, const Words& values) {
  for (const std::string& name : split(names, ',')) {
    optional_values_[name] = values;
  }
}

void Options::boolean(const std::string& names, bool& target, const std::string& help,
                      const Words& modes) {
  const auto as_truth = [modes](const std::string& word) -> std::string {
    const bool is_mode = std::ranges::count(modes, word.substr(0, word.find(','))) > 0;
    return is_mode ? "true" : word == "none" ? "false" : word;
  };
  app_->add_option(names, target, help)
      ->transform(as_truth)
      ->option_text(target ? "BOOL [true]" : "BOOL [false]");
  Words values = {"true", "false", "yes", "no", "on", "off", "1", "0", "none"};
  values.insert(values.end(), modes.begin(), modes.end());
  allow_bare(names, values);
}

void Options::optional_value(const std::string& names, std::string& target, const Words& values,
                             const std::string& help) {
  app_->add_option(names, target, help)->option_text(text("[={}]", values.front()));
  allow_bare(names, values);
}

void Options::value(const std::string& names, std::string& target, const std::string& help) {
  app_->add_option(names, target, help)->capture_default_str();
}

void Options::value(const std::string& names, int64_t& target, const std::string& help) {
  app_->add_option(names, target, help)->type_name("N");
}

void Options::value(const std::string& names, double& target, const std::string& help) {
  app_->add_option(names, target, help)->type_name("NUMBER");
}

void Options::choice(const std::string& names, std::string& target, const Words& choices,
                     const std::string& help) {
  app_->add_option(names, target, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->type_name("")
      ->capture_default_str();
}

void Options::values(const std::string& names, Words& target, const std::string& help) {
  // Taking the raw words keeps CLI11 from reading "[a,b]" as a list.
  const bool is_positional = !names.starts_with('-');
  const auto keep = [&target](const CLI::results_t& words) {
    target = words;
    return true;
  };
  app_->add_option(names, keep, help)
      ->expected(1, is_positional ? CLI::detail::expected_max_vector_size : 1)
      ->allow_extra_args(is_positional)
      ->take_all();
}

void Options::list(const std::string& names, Words& target, const std::string& help) {
  const auto keep = [&target](const CLI::results_t& words) {
    target = split(join(words, ","), ',');
    return true;
  };
  app_->add_option(names, keep, help)->type_name("A,B")->default_str(join(target, ","))->take_all();
}

void Options::ignored(const std::string& names, bool takes_value, const std::string& reason) {
  const auto tell = [name = split(names, ',').back(), reason](const CLI::results_t&) {
    notice("{} has no effect: {}.", name, reason);
    return true;
  };
  app_->add_option(names, tell)->expected(takes_value ? 1 : 0)->group("");
}

void Options::program(Words& target) {
  program_ = &target;
  app_->usage(text("Usage: {} [OPTIONS] [--] PROGRAM [ARGUMENTS...]", app_->get_name()));
}

void Options::examples(const std::string& text) { app_->footer("Examples:\n" + text); }

// Leaves our own options in arguments_, with a value for each bare one, and returns the rest.
Words Options::take_program() {
  Words ours;
  auto word = arguments_.begin();
  for (; word != arguments_.end() && *word != "--"; ++word) {
    if (program_ != nullptr && !word->starts_with('-')) {
      break;
    }
    ours.push_back(*word);
    const bool has_next = word + 1 != arguments_.end();
    const CLI::Option* option = word->starts_with('-') ? app_->get_option_no_throw(*word) : nullptr;
    const auto optional = optional_values_.find(*word);
    const std::string next = has_next ? word[1].substr(0, word[1].find_first_of(",:")) : "";
    if (optional != optional_values_.end() &&
        std::ranges::count(optional->second, CLI::detail::to_lower(next)) == 0) {
      ours.push_back(optional->second.front());
    } else if (option != nullptr && option->get_items_expected_max() > 0 && has_next) {
      ours.push_back(*++word);
    }
  }
  Words rest(word, arguments_.end());
  arguments_ = std::move(ours);
  return rest;
}

void Options::parse() {
  const Words rest = take_program();
  if (program_ != nullptr) {
    program_->assign(rest.begin() + (!rest.empty() && rest[0] == "--" ? 1 : 0), rest.end());
  } else {
    arguments_.insert(arguments_.end(), rest.begin(), rest.end());
  }
  try {
    app_->parse(Words(arguments_.rbegin(), arguments_.rend()));
  } catch (const CLI::CallForHelp&) {
    std::fputs(app_->help().c_str(), stdout);
    throw HelpShown{};
  } catch (const CLI::ParseError& error) {
    fail<UsageError>("{}. See `{} --help`.", error.what(), app_->get_name());
  }
  if (parsed_) {
    parsed_(arguments_, program_ != nullptr ? *program_ : Words());
  }
}

bool Options::was_given(const std::string& name) const { return app_->count(name) > 0; }

}  // namespace warpglass
