// Records the calls that the `osrt` shim times. Safe in a signal handler and inside an allocator.
#pragma once

#include "inject/shims/hooks.hpp"

namespace warpglass {

// False if the call is not being recorded, and must not be ended.
bool begin_os_call(OsCall& call);
void end_os_call(OsCall& call, int64_t result, int64_t bytes);

}  // namespace warpglass
