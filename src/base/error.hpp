// Failures and notices meant for the user. A message names the cause and the next step.
#pragma once

#include <fmt/base.h>

#include <stdexcept>
#include <string>

namespace warpglass {

// Ends the command with exit status 1.
class Error : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Ends the command with exit status 2.
class UsageError : public Error {
  using Error::Error;
};

std::string format_text(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, without the compile time of its header.
template <class... Args>
std::string text(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return format_text(pattern.str, fmt::make_format_args(arguments...));
}

template <class Kind = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Kind(format_text(pattern.str, fmt::make_format_args(arguments...)));
}

// Prints "warpglass: ..." on standard error.
template <class... Args>
void notice(fmt::format_string<Args...> pattern, Args&&... arguments) {
  const std::string line = format_text(pattern.str, fmt::make_format_args(arguments...));
  std::fprintf(stderr, "warpglass: %s\n", line.c_str());
}

// The text of errno.
std::string system_error_text();

}  // namespace warpglass
