// Numbers in text, whatever the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace warpglass {

// Empty unless the whole of `word` is a number that T can hold.
template <class T>
std::optional<T> parse_number(std::string_view word) {
  T number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Takes the next run of digits, and all before it, off a text such as "(256, 1, 1)". Empty where
// none is left, and 0 for a run that is too long.
inline std::optional<int64_t> take_digits(std::string_view& text) {
  const auto* first = std::ranges::find_if(text, is_digit);
  if (first == text.end()) {
    return std::nullopt;
  }
  int64_t number = 0;
  text = {std::from_chars(first, text.end(), number).ptr, text.end()};
  return number;
}

}  // namespace warpglass
