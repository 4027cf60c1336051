#include "report/kernels/formula.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "base/error.hpp"

namespace warpglass {
namespace {

// This also bounds the depth of the recursion.
constexpr size_t kLongestFormula = 2000;

// NaN stands for an unknown value, since it passes through arithmetic.
class Parser {
 public:
  Parser(std::string_view formula, const MetricLookup& lookup)
      : formula_(formula), rest_(formula), lookup_(lookup) {}

  double whole() {
    const double value = terms();
    if (!rest_.empty()) {
      expected("an operator");
    }
    return value;
  }

 private:
  [[noreturn]] void expected(std::string_view what) const {
    fail("the formula `{}` needs {} at column {}", formula_, what,
         formula_.size() - rest_.size() + 1);
  }

  bool take(char symbol) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const bool found = rest_.starts_with(symbol);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  double closed(double value) {
    if (!take(')')) {
      expected("`)`");
    }
    return value;
  }

  double terms() {
    for (double value = factors();;) {
      if (take('+')) {
        value += factors();
      } else if (take('-')) {
        value -= factors();
      } else {
        return value;
      }
    }
  }

  double factors() {
    for (double value = operand();;) {
      if (take('*')) {
        value *= operand();
      } else if (take('/')) {
        const double divisor = operand();
        value = divisor == 0 ? NAN : value / divisor;
      } else {
        return value;
      }
    }
  }

  double operand() {
    if (take('-')) {
      return -operand();
    }
    if (take('(')) {
      return closed(terms());
    }
    if (!rest_.empty() && std::isdigit(static_cast<unsigned char>(rest_.front())) != 0) {
      double number = 0;
      rest_.remove_prefix(std::from_chars(rest_.begin(), rest_.end(), number).ptr - rest_.begin());
      return number;
    }
    const auto in_name = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '.'; };
    const std::string name(rest_.begin(), std::ranges::find_if_not(rest_, in_name));
    if (name.empty()) {
      expected("a metric or a number");
    }
    rest_.remove_prefix(name.size());
    return take('(') ? function(name) : lookup_({name, take('?')}).value_or(NAN);
  }

  double function(const std::string& name) {
    if (name != "first" && name != "max" && name != "sum") {
      expected("first, max or sum before the bracket");
    }
    double result = terms();
    while (take(',')) {
      const double next = terms();
      if (std::isnan(result) || name == "max") {
        result = std::fmax(result, next);
      } else if (name == "sum" && !std::isnan(next)) {
        result += next;
      }
    }
    return closed(result);
  }

  std::string_view formula_;
  std::string_view rest_;
  const MetricLookup& lookup_;
};

}  // namespace

std::optional<double> evaluate_formula(std::string_view formula, const MetricLookup& lookup) {
  if (formula.size() > kLongestFormula) {
    fail("a formula is longer than {} characters", kLongestFormula);
  }
  const double value = Parser(formula, lookup).whole();
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::vector<MetricUse> metrics_in(std::string_view formula) {
  std::vector<MetricUse> uses;
  evaluate_formula(formula, [&](const MetricUse& use) {
    uses.push_back(use);
    return std::nullopt;
  });
  return uses;
}

}  // namespace warpglass
