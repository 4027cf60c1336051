// A command's options. This keeps CLI11, which is slow to compile, in one translation unit.
//
// `names` is a list such as "-o,--output", or a bare word for a positional argument. Every option
// takes `--flag=value` and `--flag value`; given twice, the last one counts.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace warpglass {

using Words = std::vector<std::string>;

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

  // Options end at the first other word or at `--`, and the rest is the program to run.
  void program(Words& target);

  void examples(const std::string& text);

  // Runs at the end of `parse`, with the options' words and the program's. It may throw.
  using Parsed = std::function<void(const Words& options, const Words& program)>;
  void on_parsed(Parsed parsed) { parsed_ = std::move(parsed); }

  // Throws UsageError. For --help, prints it and throws HelpShown.
  void parse();
  bool was_given(const std::string& name) const;

 private:
  void allow_bare(const std::string& names, const Words& values);
  Words take_program();

  std::unique_ptr<CLI::App> app_;
  Words arguments_;
  Parsed parsed_;
  Words* program_ = nullptr;
  std::map<std::string, Words> optional_values_;
};

struct HelpShown {};

}  // namespace warpglass
