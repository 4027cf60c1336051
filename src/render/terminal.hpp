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

// Control characters become spaces, so that a name from a report cannot steer the terminal.
std::string printable(std::string_view text);

size_t display_width(std::string_view text);
// At most `width` columns, ending in an ellipsis where it was cut.
std::string shorten(std::string_view text, size_t width);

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
