#include "render/terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ftxui/screen/string.hpp>
#include <initializer_list>

#include "base/error.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

std::string format_scaled(double value, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) {
    value /= 1000;
  }
  const double size = std::abs(value);
  const int decimals = unit == units.begin() || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return text("{:.{}f} {}", value, decimals, *unit);
}

}  // namespace

std::string format_duration(double ns) { return format_scaled(ns, {"ns", "µs", "ms", "s"}); }

std::string format_bytes(double bytes) {
  return format_scaled(bytes, {"B", "kB", "MB", "GB", "TB", "PB"});
}

std::string format_count(int64_t count) {
  std::string digits = std::to_string(count);
  const size_t first = count < 0 ? 1 : 0;
  for (size_t at = digits.size(); at > first + 3; at -= 3) {
    digits.insert(at - 3, ",");
  }
  return digits;
}

std::string format_share(double part, double whole) {
  const double percent = whole > 0 ? 100 * part / whole : 0;
  const bool is_extreme = (percent >= 0.05 && percent < 0.95) || (percent > 99 && percent < 99.95);
  return text("{:.{}f}%", percent, is_extreme ? 1 : 0);
}

std::string format_counted(int64_t count, std::string_view noun, std::string_view plural) {
  const bool is_regular = count != 1 && plural.empty();
  return text("{} {}{}", format_count(count), count == 1 || is_regular ? noun : plural,
              is_regular ? "s" : "");
}

std::string printable(std::string_view text) {
  const auto byte = [&](size_t at) {
    return at < text.size() ? static_cast<unsigned char>(text[at]) : 0;
  };
  std::string clean;
  for (size_t at = 0; at < text.size(); ++at) {
    // U+0080 to U+009F, among which are one-character forms of the escape sequences.
    const bool is_wide_control = byte(at) == 0xC2 && (byte(at + 1) & 0xE0) == 0x80;
    clean += is_wide_control || byte(at) < ' ' || byte(at) == 0x7F ? ' ' : text[at];
    at += is_wide_control ? 1 : 0;
  }
  return clean;
}

size_t display_width(std::string_view text) { return ftxui::string_width(std::string(text)); }

std::string shorten(std::string_view text, size_t width) {
  if (display_width(text) <= width) {
    return std::string(text);
  }
  // One entry for each column. The second of a wide character is empty.
  const std::vector<std::string> columns = ftxui::Utf8ToGlyphs(std::string(text));
  size_t end = std::max<size_t>(std::min(width, columns.size()), 1) - 1;
  end -= end > 0 && columns[end].empty() ? 1 : 0;
  return join(std::span(columns).first(end), "") + "…";
}

std::string pad(std::string_view text, size_t width) {
  std::string fitted = shorten(text, width);
  return fitted.append(width - std::min(width, display_width(fitted)), ' ');
}

std::string wrap(std::string_view text, std::string_view lead) {
  const size_t indent = display_width(lead);
  std::string lines(lead);
  size_t column = indent;
  for (const std::string& word : split(printable(text), ' ')) {
    if (column > indent && column + 1 + display_width(word) > kScreenColumns) {
      lines.append("\n").append(indent, ' ');
      column = indent;
    } else if (column > indent) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += display_width(word);
  }
  return lines + '\n';
}

std::string share_bar(double kernels, double copies) {
  constexpr int kCells = 20;
  std::string bar;
  for (int cell = 0; cell < kCells; ++cell) {
    const double middle = (cell + 0.5) / kCells;
    bar += middle < kernels ? "█" : middle < kernels + copies ? "▒" : "░";
  }
  return bar;
}

Style::Style(FILE* stream) {
  const char* no_color = std::getenv("NO_COLOR");
  enabled_ = isatty(fileno(stream)) != 0 && (no_color == nullptr || *no_color == '\0');
}

std::string Style::paint(std::string_view code, std::string_view text) const {
  return enabled_ ? warpglass::text("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

}  // namespace warpglass
