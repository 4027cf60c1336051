// A name, or regex:PATTERN, as the flags that choose kernels and metrics take. The collector uses
// this too, so it needs only libc.
#pragma once

#include <regex.h>

#include <memory>
#include <string>
#include <string_view>

#include "nvidia/posix_expression.hpp"

namespace warpglass {

class NamePattern {
 public:
  static constexpr std::string_view kRegex = "regex:";

  explicit NamePattern(std::string_view pattern) : name_(pattern) {
    if (!pattern.starts_with(kRegex)) {
      return;
    }
    auto regex = std::make_unique<regex_t>();
    const std::string expression = posix_expression(pattern.substr(kRegex.size()));
    if (const int error = regcomp(regex.get(), expression.c_str(), REG_EXTENDED | REG_NOSUB)) {
      char message[200];
      regerror(error, regex.get(), message, sizeof message);
      problem_ = message;
      return;
    }
    regex_.reset(regex.release(), [](regex_t* compiled) {
      regfree(compiled);
      delete compiled;
    });
  }

  // What is wrong with the expression. Empty if nothing is.
  const std::string& problem() const { return problem_; }
  bool is_regex() const { return regex_ != nullptr; }

  // An expression may match any part of the name.
  bool matches(const std::string& name) const {
    return regex_ ? regexec(regex_.get(), name.c_str(), 0, nullptr, 0) == 0 : name == name_;
  }

 private:
  std::string name_;
  std::string problem_;
  std::shared_ptr<regex_t> regex_;
};

}  // namespace warpglass
