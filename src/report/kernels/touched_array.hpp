// The arrays of estimated launches. report/estimates/arrays.hpp says how they are found.
#pragma once

#include <map>
#include <vector>

#include "report/store/database.hpp"

namespace warpglass {

// One that a launch both reads and writes comes twice.
struct TouchedArray {
  uint64_t address = 0;
  uint64_t span_bytes = 0;
  double bytes = 0;  // The distinct ones, within that span.
  bool is_written = false;
  bool is_local = false;   // Each block touches only its own part, and the neighbouring elements.
  bool is_copied = false;  // All that is written to it was loaded, and is unchanged.
};

// By the kernel's id. A launch with any unknown address has none.
std::map<int64_t, std::vector<TouchedArray>> read_touched_arrays(const Database& report);

}  // namespace warpglass
