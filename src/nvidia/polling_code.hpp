// Which kernels can wait for something outside themselves, known from their machine code. The
// collector uses this, so it needs only libc.
//
// To wait for the host, a peer or another launch, a kernel must read memory again and again, in a
// way that sees others' writes: by a volatile or atomic access, or after emptying its cache. So it
// needs such an instruction inside a loop. A kernel with none ends by itself. The test errs on the
// safe side: a kernel whose blocks only wait for each other counts too, as do one with no exit and
// unknown code. Ordinary loads, textures and asynchronous copies do not count: nothing promises
// that they see others' writes, and nearly every kernel has them in a loop.
//
// From Turing to Blackwell an instruction is 128 bits. A test holds these fields to nvdisasm's.
#pragma once

#include <set>
#include <string>

#include "nvidia/cubin.hpp"

namespace warpglass {

class MachineInstruction {
 public:
  static constexpr size_t kBytes = 16;

  static constexpr bool is_known(unsigned architecture) {
    return architecture >= 75 && architecture <= 121;
  }

  MachineInstruction(const char* bytes, unsigned architecture) : architecture_(architecture) {
    std::memcpy(&bits_, bytes, kBytes);
  }

  bool sees_other_writers() const {
    if (is_any_of({kLoad, kGlobalLoad, kWideGlobalLoad})) {
      constexpr int kTuringStrong = 2;
      constexpr int kWeak = 0;
      constexpr int kConstant = 4;
      return architecture_ < 80 ? field(79, 2) >= kTuringStrong
                                : field(77, 4) != kWeak && field(77, 4) != kConstant;
    }
    return is_any_of({kAtomic, kAtomicSwap, kRealAtomic, kGlobalAtomic, kGlobalAtomicSwap,
                      kGlobalRealAtomic, kMulticastLoad, kRealMulticastLoad, kCacheControl}) ||
           (opcode() >= kFirstSurfaceRead && opcode() <= kLastSurfaceRead);
  }

  // A call or a computed jump, whose target the instruction does not tell.
  bool leaves_sight() const {
    return is_any_of({kAbsoluteCall, kRelativeCall, kComputedBranch, kJump, kComputedJump,
                      kUniformComputedBranch, kUniformComputedJump});
  }

  bool is_exit() const { return opcode() == kExit; }

  // In bytes, from the next instruction. 0 for anything but a branch.
  int64_t branch_offset() const {
    if (opcode() != kBranch) {
      return 0;
    }
    const int64_t high = static_cast<int64_t>(field(34, 48) << 16) >> 16;
    return 4 * (architecture_ < 90 ? high : high * 256 + static_cast<int64_t>(field(16, 8)));
  }

 private:
  // The three bits above these give the form of the operands.
  enum Opcode : uint16_t {
    kAbsoluteCall = 0x143,
    kRelativeCall = 0x144,
    kBranch = 0x147,
    kComputedBranch = 0x149,
    kJump = 0x14a,
    kComputedJump = 0x14c,
    kExit = 0x14d,
    kUniformComputedBranch = 0x158,
    kUniformComputedJump = 0x159,
    kWideGlobalLoad = 0x17e,  // Of 256 bits.
    kLoad = 0x180,
    kGlobalLoad = 0x181,
    kAtomic = 0x18a,
    kAtomicSwap = 0x18b,
    kCacheControl = 0x18f,
    kFirstSurfaceRead = 0x193,
    kLastSurfaceRead = 0x19a,
    kRealAtomic = 0x1a2,
    kGlobalRealAtomic = 0x1a3,
    kMulticastLoad = 0x1a4,
    kRealMulticastLoad = 0x1a5,
    kGlobalAtomic = 0x1a8,
    kGlobalAtomicSwap = 0x1a9,
  };

  uint64_t field(int first, int width) const {
    return static_cast<uint64_t>(bits_ >> first) & ((uint64_t{1} << width) - 1);
  }
  uint64_t opcode() const { return field(0, 9); }
  bool is_any_of(std::initializer_list<Opcode> opcodes) const {
    return std::ranges::count(opcodes, opcode()) > 0;
  }

  __uint128_t bits_ = 0;
  unsigned architecture_;
};

// The names of the kernels in the cubin that cannot wait.
inline std::set<std::string_view> self_ending_kernels(const Cubin& cubin) {
  std::set<std::string_view> kernels;
  std::set<std::string_view> callers;
  bool callees_read = false;
  if (!MachineInstruction::is_known(cubin.architecture())) {
    return kernels;
  }
  for (const auto& [section, code] : cubin.sections()) {
    if (!section.starts_with(Cubin::kCodePrefix)) {
      continue;
    }
    const std::string_view name = section.substr(Cubin::kCodePrefix.size());
    std::optional<int64_t> last_read;
    bool polls = false;
    bool calls = false;
    bool exits = false;
    constexpr auto kStep = static_cast<int64_t>(MachineInstruction::kBytes);
    for (int64_t at = 0; at + kStep <= std::ssize(code); at += kStep) {
      const MachineInstruction instruction(&code[at], cubin.architecture());
      last_read = instruction.sees_other_writers() ? at : last_read;
      calls |= instruction.leaves_sight();
      exits |= instruction.is_exit();
      // Every instruction of a loop lies between some backward branch and its target.
      polls |= last_read >= at + kStep + instruction.branch_offset();
    }
    // Only a kernel has a bank of constants for its parameters.
    if (!cubin.sections().contains(".nv.constant0." + std::string(name))) {
      callees_read |= last_read.has_value();
    } else if (exits && !polls && !(calls && last_read)) {
      (calls ? callers : kernels).insert(name);
    }
  }
  if (!callees_read) {
    kernels.merge(callers);
  }
  return kernels;
}

}  // namespace warpglass
