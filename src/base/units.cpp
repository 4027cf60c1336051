#include "base/units.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/error.hpp"

namespace warpglass {
namespace {

std::string with_prefix(double value, std::initializer_list<const char*> prefixes,
                        std::string_view unit) {
  const auto* prefix = prefixes.begin();
  for (; std::abs(value) >= 999.5 && prefix + 1 != prefixes.end(); ++prefix) {
    value /= 1000;
  }
  const double size = std::abs(value);
  const bool is_exact = prefix == prefixes.begin() && size == std::floor(size);
  const int decimals = is_exact || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return text("{:.{}f} {}{}", value, decimals, *prefix, unit);
}

// Nobody needs a fraction of a nanosecond or of a byte.
double rounded(double value) { return std::abs(value) < 999.5 ? std::llrint(value) : value; }

}  // namespace

std::string format_duration(double ns) {
  return with_prefix(rounded(ns), {"n", "µ", "m", ""}, "s");
}

std::string format_bytes(double bytes) { return format_scaled(rounded(bytes), "B"); }

std::string format_scaled(double value, std::string_view unit) {
  return with_prefix(value, {"", "k", "M", "G", "T", "P"}, unit);
}

std::string format_count(int64_t count) { return text("{}", fmt::group_digits(count)); }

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
