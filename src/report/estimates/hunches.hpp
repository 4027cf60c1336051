// What an unknown predicate most likely is. Loaded reals are taken to be ordinary: finite, neither
// huge nor tiny, and equal to nothing in particular. That leads past the special cases of functions
// such as powf and sinf. Integers give no hunch, since flags and masks often are equal.
#pragma once

#include "report/estimates/registers.hpp"

namespace warpglass::stepper {

class Hunches {
 public:
  explicit Hunches(const Registers& registers) : registers_(registers) { hunches_.fill({0, 0}); }

  // For an instruction that writes predicates, before it does.
  void note(const Operation& operation, LaneMask lanes);

  // It is known in the lanes that have a value or a hunch.
  Truth test(Condition condition) const;

 private:
  Truth compared(const Operation& comparison, int lane) const;

  const Registers& registers_;
  std::array<Truth, kRegisters - kFirstPredicate> hunches_;
};

}  // namespace warpglass::stepper
