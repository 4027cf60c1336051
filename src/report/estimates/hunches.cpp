#include "report/estimates/hunches.hpp"

#include <cmath>

#include "report/estimates/evaluation.hpp"

namespace warpglass::stepper {
namespace {

constexpr Truth kNoHunch{0, 0};

// A bound beyond this, or below its inverse, sets rare values apart. That of sinf is just above.
constexpr double kRareSize = 1e5;

bool is_rare(double bound) {
  return bound != 0 && (std::abs(bound) >= kRareSize || std::abs(bound) <= 1 / kRareSize);
}

}  // namespace

Truth Hunches::compared(const Operation& comparison, int lane) const {
  if (comparison.values.size() != 2) {
    return kNoHunch;
  }
  const Orderings holds = orderings_of(comparison);
  if (holds.if_less == holds.if_greater) {
    return {holds.if_less ? kAllLanes : 0};
  }
  for (const size_t at : {0, 1}) {
    const Operand& bound = comparison.values[at];
    const bool is_known =
        bound.kind == Operand::kImmediate ||
        (bound.kind == Operand::kRegister && has_lane(registers_.known_of(bound), lane));
    if (const double value = real_of(bound, registers_.bits_of(bound, lane));
        is_known && is_rare(value)) {
      const double ordinary = comparison.values[1 - at].is_negated ? -1 : 1;
      const bool is_less = at == 0 ? value < ordinary : ordinary < value;
      return {(is_less ? holds.if_less : holds.if_greater) ? kAllLanes : 0};
    }
  }
  return kNoHunch;
}

void Hunches::note(const Operation& operation, LaneMask lanes) {
  Truth first = kNoHunch;
  Truth second = kNoHunch;
  if (operation.compares_reals || operation.evaluate == compare) {
    const Truth own =
        operation.compares_reals ? compared(operation, std::countr_zero(lanes)) : kNoHunch;
    const Truth other = operation.conditions.empty() ? Truth{} : test(operation.conditions[0]);
    first = joined(operation, own, other);
    second = joined(operation, !own, other);
  }
  for (const Register target : operation.writes) {
    if (target >= kFirstPredicate) {
      hunches_[target - kFirstPredicate] =
          target == operation.result_predicates[0] ? first : second;
    }
  }
}

Truth Hunches::test(Condition condition) const {
  const Truth sure = registers_.test({condition.predicate});
  const Truth hunch = hunches_[condition.predicate - kFirstPredicate];
  const Truth likely{sure.surely() | (hunch.value & ~sure.known), sure.known | hunch.known};
  return condition.is_inverted ? !likely : likely;
}

}  // namespace warpglass::stepper
