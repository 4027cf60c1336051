// Text for people.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "base/units.hpp"
#include "base/words.hpp"

namespace warpglass {

constexpr size_t kScreenColumns = 100;

// Shortened, or filled up with spaces, to exactly `width` columns.
std::string pad(std::string_view text, size_t width);
// Lines of at most kScreenColumns, each ending in a newline. All but the first are indented by as
// many spaces as `lead` is wide.
std::string wrap(std::string_view text, std::string_view lead = {});

// "███▒▒░░░░░": the shares, from 0 to 1, of kernels and of copies, and the rest.
std::string share_bar(double kernels, double copies);

// Emphasis, which is applied only on a terminal and unless NO_COLOR is set.
class Style {
 public:
  explicit Style(FILE* stream);

  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string dim(std::string_view text) const { return paint("2", text); }
  std::string red(std::string_view text) const { return paint("31", text); }
  std::string green(std::string_view text) const { return paint("32", text); }
  std::string yellow(std::string_view text) const { return paint("33", text); }

 private:
  std::string paint(std::string_view code, std::string_view text) const;

  bool enabled_;
};

}  // namespace warpglass
