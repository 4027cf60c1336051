#include "inject/core/seccomp_filter.hpp"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

#include <array>
#include <span>

#include "inject/core/off_stack.hpp"
#include "inject/core/readable_memory.hpp"

namespace warpglass {
namespace {

// Nearly every filter kills the calls of other architectures, which it knows by `arch` or by a
// high number. To rule those paths out, each step has the set of what the accumulator may hold.
enum Holds : uint8_t { kArchitecture = 1, kNumber = 2, kAnything = 4 };
using HoldsByStep = std::array<uint8_t, BPF_MAXINSNS>;

constexpr uint32_t kHighestNumber = 1023;

bool is_readable(uint64_t address, size_t bytes) {
  for (uint64_t page = address / kPageBytes; page <= (address + bytes - 1) / kPageBytes; ++page) {
    if (!is_readable_page(page * kPageBytes)) {
      return false;
    }
  }
  return address + bytes > address;
}

// An error number of 0 would pass for a result, such as descriptor 0.
bool is_harmless(const sock_filter& step) {
  const uint32_t action = step.k & SECCOMP_RET_ACTION_FULL;
  return BPF_RVAL(step.code) == BPF_K &&
         (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
          (action == SECCOMP_RET_ERRNO && (step.k & SECCOMP_RET_DATA) != 0));
}

// Those of `holds` for which the comparison can have this outcome.
uint8_t passing(const sock_filter& step, uint8_t holds, bool outcome) {
  if (BPF_SRC(step.code) != BPF_K) {
    return holds;
  }
  const int comparison = BPF_OP(step.code);
  if (comparison == BPF_JEQ && (step.k == AUDIT_ARCH_X86_64) != outcome) {
    holds &= ~kArchitecture;
  }
  if (outcome &&
      (comparison == BPF_JSET ? (step.k & kHighestNumber) == 0 : step.k > kHighestNumber)) {
    holds &= ~kNumber;
  }
  return holds;
}

uint8_t held_after(const sock_filter& step, uint8_t holds) {
  const int kind = BPF_CLASS(step.code);
  if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k == offsetof(seccomp_data, arch)) {
    return kArchitecture;
  }
  if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k == offsetof(seccomp_data, nr)) {
    return kNumber;
  }
  return kind == BPF_LDX || kind == BPF_ST || kind == BPF_STX ? holds : uint8_t{kAnything};
}

// Jumps only go forwards, so one pass follows every path.
bool reaches_harm(std::span<const sock_filter> steps, HoldsByStep& reached) {
  reached.fill(0);
  reached[0] = kAnything;
  for (size_t index = 0; index < steps.size(); ++index) {
    const sock_filter& step = steps[index];
    const uint8_t holds = reached[index];
    const auto go_on = [&](size_t skipped, uint8_t held) {
      if (index + 1 + skipped < steps.size()) {
        reached[index + 1 + skipped] |= held;
      }
    };
    if (holds == 0) {
      continue;
    }
    if (BPF_CLASS(step.code) == BPF_RET) {
      if (!is_harmless(step)) {
        return true;
      }
    } else if (BPF_CLASS(step.code) != BPF_JMP) {
      go_on(0, held_after(step, holds));
    } else if (BPF_OP(step.code) == BPF_JA) {
      go_on(step.k, holds);
    } else {
      go_on(step.jt, passing(step, holds, true));
      go_on(step.jf, passing(step, holds, false));
    }
  }
  return false;
}

}  // namespace

bool filter_may_kill(uint64_t program) {
  if (!is_readable(program, sizeof(sock_fprog))) {
    return program != 0 && errno != EFAULT;  // An earlier filter may refuse to tell us.
  }
  const auto& [count, steps] = *reinterpret_cast<const sock_fprog*>(program);
  if (count == 0 || count > BPF_MAXINSNS ||
      !is_readable(reinterpret_cast<uint64_t>(steps), count * sizeof *steps)) {
    return false;
  }
  const OffStack<HoldsByStep> reached;
  return !reached || reaches_harm({steps, count}, *reached);
}

}  // namespace warpglass
