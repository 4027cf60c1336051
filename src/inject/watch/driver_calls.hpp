// The program's calls of the driver, as shims/libraries/driver.cpp hands them over. Each is two
// small records, and all that follows from them is worked out in the recorder (record/watch).
#pragma once

#include "inject/shims/hooks.hpp"

namespace warpglass {

// Where it returns true, end_driver_call must follow on the same thread.
bool begin_driver_call(TracedFunction& function, const CallArguments& arguments);
void end_driver_call(const CallArguments& arguments, int status);

// Each takes in those before it.
enum class Watched : uint8_t { kNothing, kCaptures, kCalls, kGpuTimes };

// It sets nothing unless look_up_watch_driver has succeeded. A forked child begins with nothing.
// The last uses the counters' gate, and so is not for a run that measures kernels.
void watch_driver_calls(Watched what);

bool is_any_capture_open();

}  // namespace warpglass
