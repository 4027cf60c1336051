// One launch of a kernel, in a form that can be made again.
#pragma once

#include <cupti.h>

#include <optional>

#include "collector/counters/functions.hpp"

namespace warpglass {

struct Launch {
  CUfunction function = nullptr;  // It may also be a CUkernel.
  CUlaunchConfig config{};
  void** parameters = nullptr;
  void** extra = nullptr;
  const char* name = nullptr;  // Where CUPTI gave one.
};

// Empty for a call that is no launch.
std::optional<Launch> launch_of(CUpti_CallbackId id, const CUpti_CallbackData& call);

LaunchShape shape_of(const Launch& launch, const Function& function, CUdevice device);

// A hash of the arguments that may be sizes: not addresses, reals or structures.
uint32_t hash_of_sizes(const Launch& launch, const Function& function);

void run(const Launch& launch);

}  // namespace warpglass
