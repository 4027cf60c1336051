#include "base/units.hpp"

#include <cmath>

#include "base/error.hpp"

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

}  // namespace warpglass
