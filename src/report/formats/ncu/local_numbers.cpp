#include "report/formats/ncu/local_numbers.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/numbers.hpp"

namespace warpglass {
namespace {

constexpr size_t kNone = std::string_view::npos;

// Without the marks that only ever group digits, and a percent sign.
std::string plain_number(std::string_view value) {
  constexpr size_t kLongestNumber = 100;
  if (value.size() > kLongestNumber) {
    return "";
  }
  std::string plain(value.substr(0, value.size() - (value.ends_with('%') ? 1 : 0)));
  for (const std::string_view mark : {" ", "'", "\u00A0", "\u202F", "\u2019"}) {
    for (size_t at = 0; (at = plain.find(mark)) != kNone;) {
      plain.erase(at, mark.size());
    }
  }
  return plain;
}

std::optional<double> read_with(std::string plain, char decimal_mark) {
  const char group_mark = decimal_mark == '.' ? ',' : '.';
  const size_t first = plain.starts_with('-') ? 1 : 0;
  const size_t end = std::min(plain.find_first_of({decimal_mark, 'e', 'E'}), plain.size());
  if (const size_t last = plain.rfind(group_mark); last != kNone) {
    if (last + 4 != end || plain[first] == '0' || plain.find(group_mark) - first - 1 > 2) {
      return std::nullopt;
    }
    // Groups are of three digits, or in India of two.
    for (size_t at = plain.find(group_mark), next = 0; at != last; at = next) {
      next = plain.find(group_mark, at + 1);
      if (next - at != 4 && (next - at != 3 || group_mark == '.')) {
        return std::nullopt;
      }
    }
  }
  std::erase(plain, group_mark);
  std::ranges::replace(plain, decimal_mark, '.');
  const std::optional<double> number = parse_number<double>(plain);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace

void LocalNumbers::observe(std::string_view value, int64_t line) {
  const std::string plain = plain_number(value);
  const bool fits_point = read_with(plain, '.').has_value();
  if (fits_point == read_with(plain, ',').has_value()) {
    return;
  }
  const char mark = fits_point ? '.' : ',';
  if (decimal_mark_ == 0) {
    decimal_mark_ = mark;
    witness_ = text("\"{}\" on line {}", value, line);
  } else if (decimal_mark_ != mark) {
    fail(
        "{}, line {}: \"{}\" is written with another decimal mark than {}. A spreadsheet may have "
        "changed some numbers; use the file as ncu wrote it.",
        path_.string(), line, value, witness_);
  }
}

std::optional<double> LocalNumbers::parse(std::string_view value, int64_t line) const {
  const std::string plain = plain_number(value);
  const std::optional<double> with_point = read_with(plain, '.');
  const std::optional<double> with_comma = read_with(plain, ',');
  if (!with_point || !with_comma || with_point == with_comma) {
    return with_point ? with_point : with_comma;
  }
  // ncu itself prints two decimals, so there a mark before three digits groups thousands.
  if (decimal_mark_ == 0 && !is_untouched_) {
    fail(
        "{}, line {}: \"{}\" may mean {} or {}, and no other number in the file tells which. Use "
        "the file as ncu wrote it, or save it without thousands separators.",
        path_.string(), line, value, *with_point, *with_comma);
  }
  const bool has_point = decimal_mark_ == 0 ? plain.find(',') != kNone : decimal_mark_ == '.';
  return has_point ? with_point : with_comma;
}

}  // namespace warpglass
