// What the instructions on reals compute. Addresses need them, since integers are divided through a
// reciprocal. That is corrected afterwards, so the host's functions are near enough to the GPU's.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "report/estimates/evaluation.hpp"

namespace warpglass::stepper {
namespace {

using enum Modifier;

Lanes<double> reals(const Evaluation& e, size_t at) {
  const Operand& source = e.operand(at);
  const Lanes<uint64_t> bits = e.wide_bits(at);
  return lanes_from<double>([&](int lane) { return real_of(source, bits[lane]); });
}

float narrowed(const Evaluation& e, long double exact) {
  const auto nearest = static_cast<float>(exact);
  const bool goes_up = e.has(kRp) || (e.has(kRz) && exact < 0);
  const bool goes_down = e.has(kRm) || (e.has(kRz) && exact > 0);
  return goes_up && nearest < exact     ? std::nextafter(nearest, INFINITY)
         : goes_down && nearest > exact ? std::nextafter(nearest, -INFINITY)
                                        : nearest;
}

bool has_wide_result(const Evaluation& e) { return e.operation.writes.size() > 1; }

void put_reals(Evaluation& e, const auto& of_lane) {
  if (has_wide_result(e)) {
    e.put_wide(
        [&](int lane) { return std::bit_cast<uint64_t>(static_cast<double>(of_lane(lane))); });
  } else if (e.has(kSat)) {
    e.put_each([&](int lane) {
      const float value = narrowed(e, of_lane(lane));
      return std::bit_cast<uint32_t>(value > 0 ? std::min(value, 1.F) : 0.F);
    });
  } else if (e.has(kRp) || e.has(kRm) || e.has(kRz)) {
    e.put_each([&](int lane) { return std::bit_cast<uint32_t>(narrowed(e, of_lane(lane))); });
  } else {
    e.put_each(
        [&](int lane) { return std::bit_cast<uint32_t>(static_cast<float>(of_lane(lane))); });
  }
}

void put_binary(Evaluation& e, const auto& function) {
  const Lanes<double> a = reals(e, 0);
  const Lanes<double> b = reals(e, 1);
  put_reals(e, [&](int lane) { return function(a[lane], b[lane]); });
}

double rounded(const Evaluation& e, double value) {
  return e.has(kTrunc)   ? std::trunc(value)
         : e.has(kFloor) ? std::floor(value)
         : e.has(kCeil)  ? std::ceil(value)
                         : std::nearbyint(value);
}

struct IntegerType {
  int bits = 32;
  bool is_signed = true;
};

IntegerType integer_type(const Evaluation& e) {
  for (const Type type : e.operation.types) {
    if (type >= Type::kS8 && type <= Type::kU64) {
      const int place = static_cast<int>(type) - static_cast<int>(Type::kS8);
      return {8 << place / 2, place % 2 == 0};
    }
  }
  return {};
}

double apply_special(const Evaluation& e, double a) {
  // The compiler has divided an angle by a full turn.
  constexpr double kTurn = 2 * std::numbers::pi;
  return e.has(kRcp) || e.has(kRcp64h)   ? 1 / a
         : e.has(kRsq) || e.has(kRsq64h) ? 1 / std::sqrt(a)
         : e.has(kSqrt)                  ? std::sqrt(a)
         : e.has(kEx2)                   ? std::exp2(a)
         : e.has(kLg2)                   ? std::log2(a)
         : e.has(kSin)                   ? std::sin(kTurn * (a - std::floor(a)))
         : e.has(kCos)                   ? std::cos(kTurn * (a - std::floor(a)))
                                         : std::tanh(a);
}

}  // namespace

double real_of(const Operand& source, uint64_t bits) {
  const double value = source.is_wide ? std::bit_cast<double>(bits)
                                      : std::bit_cast<float>(static_cast<uint32_t>(bits));
  const double size = source.is_absolute ? std::abs(value) : value;
  return source.is_negated ? -size : size;
}

Orderings orderings_of(const Operation& comparison) {
  const auto any = [&](auto... modifiers) { return (comparison.has(modifiers) || ...); };
  return {.if_less = any(kLt, kLe, kNe, kLtu, kLeu, kNeu, kNum, kMin),
          .if_equal = any(kEq, kLe, kGe, kEqu, kLeu, kGeu, kNum),
          .if_greater = any(kGt, kGe, kNe, kGtu, kGeu, kNeu, kNum, kMax),
          .if_unordered = any(kLtu, kEqu, kLeu, kGtu, kNeu, kGeu, kNan)};
}

void real_add(Evaluation& e) { put_binary(e, std::plus()); }

void real_multiply(Evaluation& e) { put_binary(e, std::multiplies()); }

void real_multiply_add(Evaluation& e) {
  const Lanes<double> a = reals(e, 0);
  const Lanes<double> b = reals(e, 1);
  const Lanes<double> c = reals(e, 2);
  if (has_wide_result(e)) {
    put_reals(e, [&](int lane) { return std::fma(a[lane], b[lane], c[lane]); });
  } else {
    put_reals(e, [&](int lane) { return a[lane] * b[lane] + c[lane]; });
  }
}

void real_extreme(Evaluation& e) {
  const Lanes<double> a = reals(e, 0);
  const Lanes<double> b = reals(e, 1);
  const LaneMask takes_least = e.condition(0).value;
  put_reals(e, [&](int lane) {
    return has_lane(takes_least, lane) ? std::fmin(a[lane], b[lane]) : std::fmax(a[lane], b[lane]);
  });
}

void real_compare(Evaluation& e) {
  Truth test{0, e.known_of(0) & e.known_of(1)};
  if ((test.known & e.lanes) != 0) {
    const auto [if_less, if_equal, if_greater, if_unordered] = orderings_of(e.operation);
    const Lanes<double> a = reals(e, 0);
    const Lanes<double> b = reals(e, 1);
    test.value = mask_from([&](int lane) {
      return a[lane] < b[lane]    ? if_less
             : a[lane] > b[lane]  ? if_greater
             : a[lane] == b[lane] ? if_equal
                                  : if_unordered;
    });
  }
  e.put_test(test);
  // With these two, the second predicate tells whether both are NaN.
  if (e.has(kMin) || e.has(kMax)) {
    e.put_predicate(e.operation.result_predicates[1], 0);
  }
}

void real_round(Evaluation& e) {
  const Lanes<double> a = reals(e, 0);
  put_reals(e, [&](int lane) { return rounded(e, a[lane]); });
}

void real_to_real(Evaluation& e) {
  const Lanes<double> a = reals(e, 0);
  put_reals(e, [&](int lane) { return a[lane]; });
}

void real_to_integer(Evaluation& e) {
  const IntegerType type = integer_type(e);
  const long double beyond = std::ldexp(1.L, type.bits - (type.is_signed ? 1 : 0));
  const Lanes<double> a = reals(e, 0);
  const auto converted = [&](int lane) -> uint64_t {
    const long double value = std::isnan(a[lane]) ? 0 : rounded(e, a[lane]);
    return type.is_signed ? static_cast<int64_t>(std::clamp(value, -beyond, beyond - 1))
                          : static_cast<uint64_t>(std::clamp(value, 0.L, beyond - 1));
  };
  has_wide_result(e) ? e.put_wide(converted) : e.put_each(converted);
}

void integer_to_real(Evaluation& e) {
  const IntegerType type = integer_type(e);
  const Lanes<uint64_t> bits = e.wide(0);
  put_reals(e, [&](int lane) -> long double {
    const uint64_t field = bits[lane] >> 8 * e.operand(0).byte << (64 - type.bits);
    if (type.is_signed) {
      return static_cast<int64_t>(field) >> (64 - type.bits);
    }
    return field >> (64 - type.bits);
  });
}

void special_function(Evaluation& e) {
  if (e.has(kRcp64h) || e.has(kRsq64h)) {
    // These work on the upper halves of doubles.
    const Lanes<uint32_t> high = e.bits(0);
    e.put_each([&](int lane) {
      const auto a = std::bit_cast<double>(uint64_t{high[lane]} << 32);
      return std::bit_cast<uint64_t>(apply_special(e, a)) >> 32;
    });
  } else {
    const Lanes<double> a = reals(e, 0);
    put_reals(e, [&](int lane) { return apply_special(e, a[lane]); });
  }
}

// Whether a division needs its slow path. With operands of ordinary size it does not, and the exact
// bounds are not known.
void check_division(Evaluation& e) {
  for (const size_t at : {0, 1}) {
    constexpr double kOrdinary = 1e15;
    const Lanes<double> a = reals(e, at);
    e.known &= mask_from([&](int lane) {
      return std::abs(a[lane]) < kOrdinary && std::abs(a[lane]) > 1 / kOrdinary;
    });
  }
  e.put_predicate(e.operation.result_predicates[0], 0);
}

}  // namespace warpglass::stepper
