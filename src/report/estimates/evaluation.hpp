// What an instruction's semantics see: its operands' values in all lanes, and where results go.
#pragma once

#include "report/estimates/constants.hpp"
#include "report/estimates/registers.hpp"

namespace warpglass::stepper {

struct WarpPlace {
  Dimensions block{};
  int64_t warp = 0;
};

// A comparison of integers, as it last ran. Loops are bounded by these.
struct Comparison {
  Lanes<int64_t> difference{};
  LaneMask known = 0;
  uint64_t step = 0;
};

// What instructions leave behind for later ones, beside their results.
struct Traces {
  std::array<Register, kRegisters - kFirstPredicate> carried_from{};  // By predicate.
  std::array<Lanes<int64_t>, kRegisters - kFirstPredicate> low_differences{};
};

template <class T>
Lanes<T> lanes_from(const auto& of_lane) {
  Lanes<T> all;
  for (int lane = 0; lane < kLanes; ++lane) {
    all[lane] = of_lane(lane);
  }
  return all;
}

inline LaneMask mask_from(const auto& of_lane) {
  LaneMask mask = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    mask |= LaneMask{of_lane(lane)} << lane;
  }
  return mask;
}

constexpr bool has_lane(LaneMask mask, int lane) { return (mask >> lane & 1) != 0; }

// An operand that the instruction lacks reads as zero, and a condition as false.
class Evaluation {
 public:
  const Operation& operation;
  const Launch& launch;
  const WarpPlace& place;
  Registers& registers;
  Traces& traces;
  Comparison* comparison;  // Null unless the instruction is one.
  LaneMask lanes;          // Those that it runs in.
  LaneMask known;          // Those whose results are known. It starts as that of all sources.

  bool has(Modifier modifier) const { return operation.has(modifier); }

  const Operand& operand(size_t at) const {
    static constexpr Operand kNothing{.kind = Operand::kImmediate};
    return at < operation.values.size() ? operation.values[at] : kNothing;
  }

  // As it is stored, with no sign or inversion applied.
  Lanes<uint32_t> bits(size_t at) const {
    const Operand& source = operand(at);
    return source.kind == Operand::kRegister
               ? registers.words[source.first]
               : lanes_from<uint32_t>([&](int) { return source.bits; });
  }

  Lanes<uint64_t> wide_bits(size_t at) const {
    const Operand& source = operand(at);
    if (source.kind != Operand::kRegister) {
      return lanes_from<uint64_t>([&](int) { return source.bits; });
    }
    const Lanes<uint32_t>& low = registers.words[source.first];
    const Lanes<uint32_t>& high = registers.words[next_register(source.first)];
    return lanes_from<uint64_t>([&](int lane) { return uint64_t{high[lane]} << 32 | low[lane]; });
  }

  Lanes<uint32_t> word(size_t at) const { return with_sign(bits(at), operand(at)); }
  Lanes<uint64_t> wide(size_t at) const { return with_sign(wide_bits(at), operand(at)); }

  LaneMask known_of(size_t at) const { return registers.known_of(operand(at)); }

  Truth condition(size_t at) const {
    return at < operation.conditions.size() ? registers.test(operation.conditions[at]) : Truth{};
  }

  void put(const Lanes<uint32_t>& values, int word = 0) {
    if (const Register target = next_register(operation.result, word); target != kZero) {
      registers.store(target, lanes, values);
    }
  }

  void put_each(const auto& of_lane) { put(lanes_from<uint32_t>(of_lane)); }

  void put_wide(const auto& of_lane) {
    const Lanes<uint64_t> values = lanes_from<uint64_t>(of_lane);
    put_each([&](int lane) { return values[lane]; });
    put(lanes_from<uint32_t>([&](int lane) { return values[lane] >> 32; }), 1);
  }

  void put_predicate(Register target, LaneMask value) {
    if (target != kTrue) {
      LaneMask& stored = registers.predicates[target - kFirstPredicate];
      stored = (stored & ~lanes) | (value & lanes);
    }
  }

  // Combines a comparison with the instruction's first condition, into both of its predicates.
  void put_test(Truth test) {
    const Truth other = condition(0);
    const auto combined = [&](Truth own) { return joined(operation, own, other); };
    const auto [first, second] = operation.result_predicates;
    known = combined(test).known & (second != kTrue ? combined(!test).known : kAllLanes);
    put_predicate(first, combined(test).value);
    put_predicate(second, combined(!test).value);
  }

 private:
  template <class T>
  static Lanes<T> with_sign(Lanes<T> values, const Operand& source) {
    if (source.is_negated || source.is_inverted) {
      for (T& value : values) {
        value = ~value + (source.is_negated ? 1 : 0);
      }
    }
    return values;
  }
};

// When a comparison of reals holds.
struct Orderings {
  bool if_less;
  bool if_equal;
  bool if_greater;
  bool if_unordered;
};
Orderings orderings_of(const Operation& comparison);

// With the operand's width and signs.
double real_of(const Operand& source, uint64_t bits);

// The semantics, in integer_semantics.cpp, real_semantics.cpp and warp_semantics.cpp.
void move(Evaluation& e);
void select(Evaluation& e);
void add(Evaluation& e);
void multiply_add(Evaluation& e);
void shift_add(Evaluation& e);
void funnel_shift(Evaluation& e);
void logic(Evaluation& e);
void predicate_logic(Evaluation& e);
void compare(Evaluation& e);
void extreme(Evaluation& e);
void add_extreme(Evaluation& e);
void absolute(Evaluation& e);
void permute(Evaluation& e);
void extend_sign(Evaluation& e);
void bit_mask(Evaluation& e);
void count_bits(Evaluation& e);
void leading_one(Evaluation& e);
void reverse_bits(Evaluation& e);
void pack_predicates(Evaluation& e);
void unpack_predicates(Evaluation& e);

void real_add(Evaluation& e);
void real_multiply(Evaluation& e);
void real_multiply_add(Evaluation& e);
void real_extreme(Evaluation& e);
void real_compare(Evaluation& e);
void real_round(Evaluation& e);
void real_to_real(Evaluation& e);
void real_to_integer(Evaluation& e);
void integer_to_real(Evaluation& e);
void special_function(Evaluation& e);
void check_division(Evaluation& e);

void load_constant(Evaluation& e);
void read_special(Evaluation& e);
void make_uniform(Evaluation& e);
void shuffle(Evaluation& e);
void vote(Evaluation& e);
void match(Evaluation& e);
void reduce(Evaluation& e);
void elect(Evaluation& e);

}  // namespace warpglass::stepper
