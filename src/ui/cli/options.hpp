// A command's options. This keeps CLI11, which is slow to compile, in one translation unit.
//
// `names` is a list such as "-o,--output", or a bare word for a positional argument. Every option
// takes `--flag=value` and `--flag value`; given twice, the last one counts.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ui/cli/syntax.hpp"

namespace CLI {
class App;
}

namespace warpglass {

class Options {
 public:
  Options(const std::string& command, const std::string& description, Words arguments);
  ~Options();

  // Takes no value.
  void flag(const std::string& names, bool& target, const std::string& help);
  // Takes true or false. Bare, it means true, as does a list of `modes`; "none" means false.
  void boolean(const std::string& names, bool& target, const std::string& help,
               const Words& modes = {});
  // Bare, it means the first of `values`. The next word is its value only if it begins with one of
  // them, up to a comma or colon.
  void optional_value(const std::string& names, std::string& target, const Words& values,
                      const std::string& help);

  void value(const std::string& names, std::string& target, const std::string& help);
  void value(const std::string& names, int64_t& target, const std::string& help);
  void value(const std::string& names, double& target, const std::string& help);
  void choice(const std::string& names, std::string& target, const Words& choices,
              const std::string& help);
  // May be repeated. A positional one takes all remaining words.
  void values(const std::string& names, Words& target, const std::string& help);
  // May be repeated, and is split at commas.
  void list(const std::string& names, Words& target, const std::string& help);

  // Another tool's option that does not apply here. Using it gives one notice with the reason.
  void ignored(const std::string& names, bool takes_value, const std::string& reason);
  // The same for one that takes true or false, or stands bare.
  void ignored_boolean(const std::string& names, const std::string& reason);

  // Values for shell completion to offer for an option that was declared before.
  void suggest(const std::string& name, const Words& values);

  // Options end at the first other word or at `--`, and the rest is the program to run.
  void program(Words& target);

  void examples(const std::string& text);

  // Runs at the end of `parse`, with the options' words and the program's. It may throw.
  using Parsed = std::function<void(const Words& options, const Words& program)>;
  void on_parsed(Parsed parsed) { parsed_ = std::move(parsed); }

  // Throws UsageError. For --help, throws HelpWanted.
  void parse();
  bool was_given(const std::string& name) const;

 private:
  OptionSyntax& describe(const std::string& names, const std::string& help,
                         const std::string& placeholder, const std::string& fallback = "");

  std::unique_ptr<CLI::App> app_;
  CommandSyntax syntax_;
  Words arguments_;
  Parsed parsed_;
  Words* program_ = nullptr;
};

struct HelpWanted {
  CommandSyntax syntax;
};

}  // namespace warpglass
