// Walking a native stack: the thread's own, or a copy that the kernel took.
#pragma once

#include <asm/perf_regs.h>
#include <sys/ucontext.h>

#include <cstddef>

#include "arch/frame_rule.hpp"

namespace warpglass {

struct Registers {
  uint64_t ip = 0;
  uint64_t sp = 0;
  uint64_t bp = 0;
  uint64_t bx = 0;
};

[[gnu::always_inline]] inline void read_own_registers(Registers& registers) {
  asm volatile("mov %%rsp, %0; mov %%rbp, %1; mov %%rbx, %2; lea 0(%%rip), %3"
               : "=m"(registers.sp), "=m"(registers.bp), "=m"(registers.bx), "=a"(registers.ip));
}

inline Registers interrupted_registers(const ucontext_t& context) {
  const auto at = [&](int index) {
    return static_cast<uint64_t>(context.uc_mcontext.gregs[index]);
  };
  return {at(REG_RIP), at(REG_RSP), at(REG_RBP), at(REG_RBX)};
}

// What to ask perf for, and how to take it from a sample.
constexpr uint64_t kPerfRegisters =
    1 << PERF_REG_X86_BX | 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP;
inline Registers take_perf_registers(const uint64_t*& word) {
  word += 4;
  return {.ip = word[-1], .sp = word[-2], .bp = word[-3], .bx = word[-4]};
}

// Changes `at` to the caller's registers. `read(address, word)` is false outside the stack.
template <class Read>
bool step_to_caller(Registers& at, FrameRule rule, Read& read) {
  if (rule.kind == FrameRule::kUnknown) {
    rule = kFramePointerRule;  // Generated code has no tables, but often keeps a frame pointer.
  }
  uint64_t cfa = at.sp + rule.offset;
  switch (rule.kind) {
    case FrameRule::kFromSp:
      break;
    case FrameRule::kFromBp:
      cfa = at.bp + rule.offset;
      break;
    case FrameRule::kFromBx:
      cfa = at.bx + rule.offset;
      break;
    case FrameRule::kBehindBp:
      if (!read(at.bp + rule.offset, cfa) || !read(at.bp, at.bp)) {
        return false;
      }
      break;
    case FrameRule::kPlt:
      cfa += at.ip % 16 >= 11 ? 8 : 0;  // The entry has pushed its index by then.
      break;
    case FrameRule::kSignal: {
      const uint64_t saved = at.sp + offsetof(ucontext_t, uc_mcontext.gregs);
      return read(saved + 8 * REG_RIP, at.ip) && read(saved + 8 * REG_RBP, at.bp) &&
             read(saved + 8 * REG_RBX, at.bx) && read(saved + 8 * REG_RSP, at.sp);
    }
    default:
      return false;
  }
  if (cfa <= at.sp || !read(cfa - 8, at.ip)) {
    return false;
  }
  // In an epilogue the tables still list slots that have been popped already.
  if (const uint64_t slot = cfa + 8 * rule.bp_slot; rule.bp_slot != 0 && slot >= at.sp) {
    read(slot, at.bp);
  }
  if (const uint64_t slot = cfa + 8 * rule.bx_slot; rule.bx_slot != 0 && slot >= at.sp) {
    read(slot, at.bx);
  }
  at.sp = cfa;
  return at.ip != 0;
}

// Fills `out` with one address for each frame, innermost first, and returns their number. A
// caller's address is one before its return address, so that it lies in the line of the call.
template <class RuleAt, class Read>
size_t unwind(Registers at, RuleAt&& rule_at, Read&& read, std::span<uint64_t> out) {
  size_t count = 0;
  for (bool was_interrupted = true; count < out.size();) {
    out[count] = was_interrupted ? at.ip : at.ip - 1;
    const FrameRule rule = rule_at(out[count++]);
    if (!step_to_caller(at, rule, read)) {
      break;
    }
    was_interrupted = rule.kind == FrameRule::kSignal;
  }
  return count;
}

// One step of a hash over words, from which stacks and frames take their keys.
constexpr uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

}  // namespace warpglass
