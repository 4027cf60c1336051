// How to get from a function's frame to its caller's, read from the .eh_frame that every x86-64
// binary has, stripped or not. A rule fits one word, so that a cache makes each step a few loads.
//
// This module runs both in the recorder and inside the user's program, even in signal handlers:
// it allocates nothing, takes no lock and throws nothing.
#pragma once

#include <cstdint>
#include <span>

namespace warpglass {

// "CFA" is DWARF's name for the caller's stack pointer. The return address lies just below it.
struct FrameRule {
  enum Kind : uint16_t {
    kUnknown,
    kOutermost,
    kFromSp,  // The CFA is a register plus `offset`.
    kFromBp,
    kFromBx,
    kBehindBp,  // It is stored at rbp plus `offset`, by a function that realigns its stack.
    kPlt,
    kSignal,
  };

  int32_t offset = 0;
  Kind kind = kUnknown;
  // Where the caller's registers are saved, in words from the CFA. Zero where they are unchanged.
  int8_t bp_slot = 0;
  int8_t bx_slot = 0;
};
static_assert(sizeof(FrameRule) == 8);

constexpr FrameRule kFramePointerRule{16, FrameRule::kFromBp, -2};

// Bytes of a binary, and the address that the first of them has in it.
struct Segment {
  std::span<const uint8_t> bytes;
  uint64_t address = 0;
};

struct UnwindTables {
  Segment index;   // Begins with .eh_frame_hdr.
  Segment frames;  // Contains .eh_frame.
};

// Where .eh_frame begins; zero if the index is damaged.
uint64_t eh_frame_address(const Segment& index);

struct FoundRule {
  FrameRule rule;
  uint64_t function_address = 0;  // Zero where no function covers the address.
};

// Damaged tables give kUnknown.
FoundRule find_frame_rule(const UnwindTables& tables, uint64_t address);

}  // namespace warpglass
