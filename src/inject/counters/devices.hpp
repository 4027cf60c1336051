// The measurements of all of this process's devices. Any thread may call these.
#pragma once

#include "inject/counters/device_measurements.hpp"

namespace warpglass {

// That of the calling thread's context. Throws Refusal.
DeviceMeasurements& current_device();

// Saves what is open and frees the hardware. It needs a QuietGpu.
void rest_devices(CUcontext ending = nullptr);

// The same from outside the gate. False if something is open and the GPU did not fall quiet.
bool rest_devices_if_quiet(CUcontext ending = nullptr);

// Whether an instrument holds a GPU on which another program has begun to work.
bool holds_shared_gpu();

// For a new journal, which knows nothing of the last one's measurements. All must have rested.
void measure_afresh();

// Lets CUPTI's callbacks go, and frees what was kept for measuring.
void stop_measuring_for_good();
bool may_still_measure();

}  // namespace warpglass
