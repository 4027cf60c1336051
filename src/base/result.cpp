#include "base/result.hpp"

#include <cmath>

#include "base/error.hpp"

namespace warpglass {

int64_t as_integer(const Value& value) {
  const auto* integer = std::get_if<int64_t>(&value);
  return integer ? *integer : std::llround(as_real(value));
}

double as_real(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return static_cast<double>(*integer);
  }
  const auto* real = std::get_if<double>(&value);
  return real ? *real : 0;
}

std::string as_text(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return std::to_string(*integer);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return text("{}", *real);
  }
  const auto* string = std::get_if<std::string>(&value);
  return string ? *string : "";
}

}  // namespace warpglass
