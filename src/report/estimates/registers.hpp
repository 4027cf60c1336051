// The registers of one warp. Each lane of each is known or not, and an unknown register remembers
// the instruction that this goes back to.
#pragma once

#include <algorithm>

#include "report/estimates/operation.hpp"

namespace warpglass::stepper {

// A predicate, by lane.
struct Truth {
  LaneMask value = 0;
  LaneMask known = kAllLanes;

  LaneMask surely() const { return value & known; }
  LaneMask surely_not() const { return ~value & known; }
  Truth operator!() const { return {~value, known}; }
  friend Truth operator&(Truth a, Truth b) {
    return {a.value & b.value, (a.known & b.known) | a.surely_not() | b.surely_not()};
  }
  friend Truth operator|(Truth a, Truth b) { return !((!a) & (!b)); }
  friend Truth operator^(Truth a, Truth b) { return {a.value ^ b.value, a.known & b.known}; }
};

// A comparison's own result, with the condition that it takes in.
inline Truth joined(const Operation& comparison, Truth own, Truth other) {
  return comparison.has(Modifier::kOr)    ? own | other
         : comparison.has(Modifier::kXor) ? own ^ other
                                          : own & other;
}

struct Registers {
  std::array<Lanes<uint32_t>, kFirstPredicate> words{};
  std::array<LaneMask, kRegisters - kFirstPredicate> predicates{};
  std::array<LaneMask, kRegisters> known{};
  std::array<Index, kRegisters> causes{};
  // Where two registers were last added to as one number: the upper one, by the lower.
  std::array<Register, kFirstPredicate> upper_halves{};

  // As at a warp's start.
  void reset() {
    known.fill(0);
    // The compiler may fill half of a fresh register. Nothing depends on the rest, so any value
    // does.
    std::fill_n(known.begin(), kFirstBarrier, kAllLanes);
    causes.fill(kNowhere);
    upper_halves.fill(kZero);
    known[kZero] = known[kTrue] = predicates[kTrue - kFirstPredicate] = kAllLanes;
  }

  Truth test(Condition condition) const {
    const Truth truth{predicates[condition.predicate - kFirstPredicate],
                      known[condition.predicate]};
    return condition.is_inverted ? !truth : truth;
  }

  LaneMask known_of(const Operand& source) const {
    return known[source.first] & known[source.is_wide ? next_register(source.first) : kZero];
  }

  uint64_t bits_of(const Operand& source, int lane) const {
    return source.kind == Operand::kRegister
               ? uint64_t{words[next_register(source.first)][lane]} << 32 |
                     words[source.first][lane]
               : source.bits;
  }

  // It must be neither kZero nor kTrue, here and below.
  void forget(Register target, LaneMask lanes, Index cause) {
    known[target] &= ~lanes;
    causes[target] = cause;
  }

  void store(Register target, LaneMask lanes, const Lanes<uint32_t>& values) {
    if (lanes == kAllLanes) {
      words[target] = values;
    } else {
      for_each_lane(lanes, [&](int lane) { words[target][lane] = values[lane]; });
    }
  }

  // Why the first of `sources` that is unknown in one of `lanes` is so, or `otherwise`.
  Index cause_among(const auto& sources, LaneMask lanes, Index otherwise) const {
    for (const Register source : sources) {
      if ((lanes & ~known[source]) != 0 && causes[source] != kNowhere) {
        return causes[source];
      }
    }
    return otherwise;
  }
};

}  // namespace warpglass::stepper
