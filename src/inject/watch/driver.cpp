#include "inject/watch/driver.hpp"

#include <dlfcn.h>

namespace warpglass {

constinit WatchDriver watch_driver{};

const char* look_up_watch_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(library != nullptr ? dlsym(library, name) : nullptr);
    return function != nullptr;
  };
  const char* missing = nullptr;
  const auto need = [&](auto& function, const char* name) {
    missing = find(function, name) ? missing : name;
  };
  need(watch_driver.current_context, "cuCtxGetCurrent");
  need(watch_driver.current_device, "cuCtxGetDevice");
  need(watch_driver.context_id, "cuCtxGetId");
  need(watch_driver.primary_context_state, "cuDevicePrimaryCtxGetState");
  need(watch_driver.create_event, "cuEventCreate");
  need(watch_driver.query_event, "cuEventQuery");
  need(watch_driver.record_event, "cuEventRecord");
  need(watch_driver.stream_context, "cuStreamGetCtx");
  need(watch_driver.capture_status, "cuStreamIsCapturing");
  need(watch_driver.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  if (!find(watch_driver.elapsed_time, "cuEventElapsedTime_v2")) {
    need(watch_driver.elapsed_time, "cuEventElapsedTime");
  }
  find(watch_driver.kernel_name, "cuKernelGetName");
  find(watch_driver.function_name, "cuFuncGetName");
  find(watch_driver.green_context, "cuStreamGetGreenCtx");
  dlerror();
  watch_driver.is_whole = missing == nullptr;
  return missing;
}

bool is_being_captured(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return watch_driver.capture_status(stream, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace warpglass
