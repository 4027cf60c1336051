// What a kernel finds in its constant banks: its launch's shape, its arguments and its literals.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace warpglass::stepper {

using Dimensions = std::array<int64_t, 3>;

struct Launch {
  int architecture = 0;  // Of the code: 90 for sm_90.
  Dimensions grid{};
  Dimensions block{};
  std::string arguments;
  std::string literals;
  bool skips_unsure_arithmetic = false;  // The guess where only arithmetic hangs on a branch.

  int64_t block_threads() const { return block[0] * block[1] * block[2]; }
  int64_t block_warps() const { return (block_threads() + 31) / 32; }
};

// The upper halves of the generic addresses that we give to shared and local memory. No real
// allocation lies so high.
constexpr uint32_t kSharedWindow = 0x0100'0000;
constexpr uint32_t kLocalWindow = 0x0200'0000;

// Up to four bytes. Empty for what the driver or the program sets later, such as a `__constant__`.
std::optional<uint32_t> read_constant(const Launch& launch, unsigned bank, uint64_t offset,
                                      size_t bytes = 4);

}  // namespace warpglass::stepper
