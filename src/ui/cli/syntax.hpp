// What a command takes, as its own code declared it. Help and shell completion both read this.
#pragma once

#include <string>
#include <vector>

#include "base/words.hpp"

namespace warpglass {

bool contains(const Words& words, const std::string& word);

struct OptionSyntax {
  Words names;       // Such as "-o" and "--output", or one bare word for a positional argument.
  std::string help;  // Empty for what is only accepted.
  std::string placeholder;  // Empty where it takes no value.
  std::string fallback;
  Words values;  // Those that are known, to offer.
  // Where the value may be left out: what that means, and then the other words that are values.
  Words bare_values;

  bool is_positional() const { return !names.front().starts_with('-'); }
};

struct CommandSyntax {
  std::string command;
  std::string description;
  std::vector<OptionSyntax> options;
  bool runs_program = false;
  std::string examples;

  // Null for an unknown name.
  const OptionSyntax* find(const std::string& name) const;
};

// A command line, cut where the options end.
struct SplitWords {
  Words options;  // Each name and each value is a word of its own, and bare values are filled in.
  Words rest;     // The program and its arguments, or else `--` and what follows it.
  bool wants_help = false;
};

// Throws UsageError for an unknown option.
SplitWords split_words(const CommandSyntax& syntax, const Words& words);

}  // namespace warpglass
