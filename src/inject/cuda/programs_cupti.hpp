// A program's own use of CUPTI, as by torch.profiler, Proton or JAX's profiler.
//
// CUPTI serves one client, and the driver serves one copy of CUPTI: once ours has attached, no
// other can, even after cuptiFinalize. So the shim of inject/shims/libraries/cupti.cpp leads the
// program's calls to our copy, and at the first that takes it over we leave it, for good.
#pragma once

#include "inject/shims/hooks.hpp"

namespace warpglass {

// The function to call in its place, or null for the program's own.
void* route_cupti_call(TracedFunction& function);

}  // namespace warpglass
