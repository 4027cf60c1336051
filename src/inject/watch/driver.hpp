// The driver's functions that watching needs. They are looked up once and ahead of use, since a
// look-up takes the loader's lock, and none of them waits for the GPU.
#pragma once

#include <cuda.h>

namespace warpglass {

struct WatchDriver {
  decltype(&cuCtxGetCurrent) current_context;
  decltype(&cuCtxGetDevice) current_device;
  decltype(&cuCtxGetId) context_id;
  decltype(&cuDevicePrimaryCtxGetState) primary_context_state;
  decltype(&cuEventCreate) create_event;
  decltype(&cuEventElapsedTime) elapsed_time;
  decltype(&cuEventQuery) query_event;
  decltype(&cuEventRecord) record_event;
  decltype(&cuStreamGetCtx) stream_context;
  decltype(&cuStreamIsCapturing) capture_status;
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode;
  // These are null in the first drivers for CUDA 12.
  decltype(&cuKernelGetName) kernel_name;
  decltype(&cuFuncGetName) function_name;
  decltype(&cuStreamGetGreenCtx) green_context;
  bool is_whole;  // It has all the others.
};

extern constinit WatchDriver watch_driver;

// The name of a function that the loaded driver lacks, or null.
const char* look_up_watch_driver();

// Also true where the driver will not say.
bool is_being_captured(CUstream stream);

}  // namespace warpglass
