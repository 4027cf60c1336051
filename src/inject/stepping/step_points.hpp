// Holds the program at its launches, calls and ranges for `kernels --interactive`.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace warpglass {

// Waits at a launch, and returns whether to measure it. Always true unless the user is stepping.
bool hold_at_launch(std::string_view mangled_name, const std::array<uint32_t, 3>& grid,
                    const std::array<uint32_t, 3>& block);

}  // namespace warpglass
