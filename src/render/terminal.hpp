// Text for people.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace warpglass {

constexpr size_t kScreenColumns = 100;

// Three significant digits and a fitting unit: "12.4 ms", "1.50 GB".
std::string format_duration(double ns);
std::string format_bytes(double bytes);
// With thousands separators.
std::string format_count(int64_t count);

// "38%", and "0.4%" or "99.6%" where rounding would say none or all.
std::string format_share(double part, double whole);
// "1 call", "2,000 calls". Give `plural` where it is not the noun with an s.
std::string format_counted(int64_t count, std::string_view noun, std::string_view plural = {});

// Control characters become spaces, so that a name from a report cannot steer the terminal.
std::string printable(std::string_view text);

size_t display_width(std::string_view text);
// At most `width` columns, ending in an ellipsis where it was cut.
std::string shorten(std::string_view text, size_t width);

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
