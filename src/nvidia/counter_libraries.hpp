// The libraries that hardware counters need, which are the user's.
#pragma once

#include "base/files.hpp"

namespace warpglass {

// Libraries of one CUPTI release, which work only with each other.
struct CounterLibraries {
  Path cupti;
  Path host;
  Path target;
  Path checkpoint;  // Empty where it is not installed.
};

// Fails with what to install.
const CounterLibraries& counter_libraries();

// Loads one of them for good, and returns its handle. CUPTI then finds it by name.
void* open_counter_library(const Path& path);

}  // namespace warpglass
