// Stands in for a driver with one queue of kernels, and for the callbacks of its CUPTI. The rest of
// CUPTI is the tape player's, with no tape. There are no counters, so a launch is only timed:
// events give it 0.25 ms for each block. A wait for the device that could never end aborts the
// program.

#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "../recorder/stand_in/tape.hpp"

namespace {

struct Call {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
  const char* name;
  std::atomic<bool> is_enabled;
};

Call calls[] = {
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, "cuLaunchKernel"},
    {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020,
     "cudaDeviceSynchronize_v3020"},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, "cuModuleLoadData"}};

CUpti_CallbackFunc subscriber = nullptr;
std::atomic<uint32_t> last_correlation;
std::atomic<int> missed_exits;
unsigned last_blocks = 0;
thread_local unsigned next_duration_us = 0;
unsigned shared_bytes = 0;
size_t parameter_bytes = sizeof(int);
CUmodule module_in_use = nullptr;
uint64_t packed_duration_ns = 100'000;
uint64_t queue_end_ns = 0;
// Launches that wait for the host, and those of them that it has let go.
int waiters = 0;
int released = 0;

struct Event {
  uint64_t due_ns = 0;
  int waiters = 0;
};

uint64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1'000'000'000ULL + time.tv_nsec;
}

void drain() {
  if (released < waiters) {
    std::abort();
  }
  while (now_ns() < queue_end_ns) {
    usleep((queue_end_ns - std::min(queue_end_ns, now_ns())) / 1000);
  }
}

Call* find_call(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  for (Call& call : calls) {
    if (call.domain == domain && call.id == id) {
      return &call;
    }
  }
  return nullptr;
}

void make_call(const Call& call, const void* parameters, const char* kernel, const auto& body,
               CUresult result = CUDA_SUCCESS) {
  if (!call.is_enabled) {
    body();
    return;
  }
  uint64_t kept = 0;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionName = call.name,
                          .functionParams = parameters,
                          .functionReturnValue = &result,
                          .symbolName = kernel,
                          .context = reinterpret_cast<CUcontext>(calls),
                          .correlationData = &kept,
                          .correlationId = ++last_correlation};
  subscriber(nullptr, call.domain, call.id, &data);
  body();
  data.callbackSite = CUPTI_API_EXIT;
  if (call.is_enabled) {
    subscriber(nullptr, call.domain, call.id, &data);
  } else {
    ++missed_exits;
  }
}

void tell_of_module(CUpti_CallbackId event, const char* cubin, size_t size) {
  const auto id = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(cubin));
  CUpti_ModuleResourceData module{.moduleId = id, .cubinSize = size, .pCubin = cubin};
  const CUpti_ResourceData data{.resourceDescriptor = &module};
  subscriber(nullptr, CUPTI_CB_DOMAIN_RESOURCE, event, &data);
}

}  // namespace

// The header's names for the parameters would only make these longer.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned,
                        unsigned, unsigned, unsigned, CUstream, void** arguments, void**) {
  const auto* kernel = reinterpret_cast<const char*>(function);
  const cuLaunchKernel_params parameters{function, blocks, 1, 1, 32, 1, 1, 0, nullptr, arguments};
  make_call(calls[0], &parameters, kernel, [&] {
    last_blocks = blocks;
    const uint64_t start_ns = std::max(queue_end_ns, now_ns());
    queue_end_ns = start_ns + 1000ULL * next_duration_us;
    emit_kernel(kernel, last_correlation, blocks, start_ns, queue_end_ns);
  });
  return CUDA_SUCCESS;
}

// The kernel takes that long, and has one argument. A shim sees this launch, and no other kind.
extern "C" void launch_for(char* kernel, unsigned blocks, unsigned duration_us, int size) {
  void* arguments[] = {&size};
  next_duration_us = duration_us;
  cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), blocks, 1, 1, 32, 1, 1, 0, nullptr,
                 arguments, nullptr);
}

// `sizes` are those of the grid and of the block.
extern "C" void time_packed_launches(unsigned duration_us) {
  packed_duration_ns = 1000ULL * duration_us;
}

extern "C" void use_shared_memory(unsigned bytes) { shared_bytes = bytes; }

extern "C" void launch_packed(char* kernel, const unsigned* sizes, char* arguments, size_t bytes) {
  parameter_bytes = bytes;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  const cuLaunchKernel_params parameters{reinterpret_cast<CUfunction>(kernel),
                                         sizes[0],
                                         sizes[1],
                                         sizes[2],
                                         sizes[3],
                                         sizes[4],
                                         sizes[5],
                                         shared_bytes,
                                         nullptr,
                                         nullptr,
                                         extra};
  make_call(calls[0], &parameters, kernel, [&] {
    last_blocks = 1;
    const uint64_t start_ns = std::max(queue_end_ns, now_ns());
    queue_end_ns = start_ns + packed_duration_ns;
    emit_kernel(kernel, last_correlation, sizes[0], start_ns, queue_end_ns, shared_bytes);
  });
}

// The driver turns it down, without reading its arguments.
extern "C" void launch_invalid(char* kernel, void** arguments, void** extra) {
  const cuLaunchKernel_params parameters{
      reinterpret_cast<CUfunction>(kernel), 1, 1, 1, 32, 1, 1, 0, nullptr, arguments, extra};
  make_call(calls[0], &parameters, kernel, [] {}, CUDA_ERROR_INVALID_VALUE);
}

extern "C" void launch(char* kernel, unsigned blocks) { launch_for(kernel, blocks, 0, 0); }

// The kernel ends only after `release`. The timeline gives it this duration.
extern "C" void launch_waiter_for(char* kernel, unsigned duration_ns) {
  const cuLaunchKernel_params parameters{reinterpret_cast<CUfunction>(kernel), 1, 1, 1, 32, 1, 1};
  make_call(calls[0], &parameters, kernel, [&] {
    ++waiters;
    const uint64_t start_ns = std::max(queue_end_ns, now_ns());
    queue_end_ns = start_ns + duration_ns;
    emit_kernel(kernel, last_correlation, 1, start_ns, queue_end_ns);
  });
}

extern "C" void launch_waiter(char* kernel) { launch_waiter_for(kernel, 1); }

extern "C" void release() { released = waiters; }

// As the runtime does, with no call that CUPTI shows. A cubin's address is its module's handle.
extern "C" void load_lazily(const char* cubin, size_t size) {
  tell_of_module(CUPTI_CBID_RESOURCE_MODULE_LOADED, cubin, size);
}

extern "C" void unload(const char* cubin, size_t size) {
  tell_of_module(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, cubin, size);
}

extern "C" void load(char* cubin, size_t size) {
  auto* module = reinterpret_cast<CUmodule>(cubin);
  const cuModuleLoadData_params parameters{&module, cubin};
  make_call(calls[2], &parameters, nullptr, [&] { load_lazily(cubin, size); });
}

// The kernels that are launched from now on are this cubin's.
extern "C" void use(char* cubin) { module_in_use = reinterpret_cast<CUmodule>(cubin); }

extern "C" void synchronize() { make_call(calls[1], nullptr, nullptr, drain); }

// Once inside the call, it sends a byte over the socket and waits for one.
extern "C" void synchronize_slowly(int socket) {
  make_call(calls[1], nullptr, nullptr, [&] {
    char byte = 0;
    if (write(socket, &byte, 1) != 1 || read(socket, &byte, 1) != 1) {
      std::abort();
    }
  });
}

extern "C" int count_seen_calls() { return static_cast<int>(last_correlation); }

// Each would leave a thread of the real CUPTI with one correlation id for good.
extern "C" int count_missed_exits() { return missed_exits; }

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                              void* /*userdata*/, CUpti_SubscriberParams* /*pParams*/) {
  if (subscriber != nullptr) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  subscriber = callback;
  *handle = reinterpret_cast<CUpti_SubscriberHandle>(calls);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  std::ranges::for_each(calls, [](Call& call) { call.is_enabled = false; });
  subscriber = nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char** name) {
  const Call* call = find_call(domain, cbid);
  *name = call != nullptr ? call->name : nullptr;
  return call != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle /*subscriber*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid) {
  if (Call* call = find_call(domain, cbid)) {
    call->is_enabled = enable != 0;
  }
  return CUPTI_SUCCESS;
}

CUresult cuInit(unsigned /*Flags*/) {
  void* tool = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
  reinterpret_cast<int (*)()>(dlsym(tool, "InitializeInjection"))();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* driverVersion) {
  *driverVersion = 13000;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int len, CUdevice /*dev*/) {
  std::strncpy(name, "Stand-in GPU", len);
  return CUDA_SUCCESS;
}

// The idle GPU of NVML's stand-in, or with STAND_IN_BUSY_GPU its busy one.
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice /*dev*/) {
  std::memset(uuid, std::getenv("STAND_IN_BUSY_GPU") != nullptr ? 0xaa : 0xbb, sizeof *uuid);
  return CUDA_SUCCESS;
}

// A function's handle is its name.
CUresult cuFuncGetName(const char** name, CUfunction hfunc) {
  *name = reinterpret_cast<const char*>(hfunc);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule* hmod, CUfunction /*hfunc*/) {
  *hmod = module_in_use;
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float* pMilliseconds, CUevent /*hStart*/, CUevent /*hEnd*/) {
  *pMilliseconds = 0.25F * static_cast<float>(last_blocks);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction /*func*/, size_t paramIndex, size_t* paramOffset,
                            size_t* paramSize) {
  *paramOffset = 0;
  *paramSize = parameter_bytes;
  return paramIndex == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuCtxSynchronize() {
  drain();
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* phEvent, unsigned /*Flags*/) {
  *phEvent = reinterpret_cast<CUevent>(new Event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream /*hStream*/) {
  *reinterpret_cast<Event*>(hEvent) = {queue_end_ns, waiters};
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent) {
  const Event& event = *reinterpret_cast<Event*>(hEvent);
  return event.waiters <= released && event.due_ns <= now_ns() ? CUDA_SUCCESS
                                                               : CUDA_ERROR_NOT_READY;
}

CUresult cuEventDestroy(CUevent hEvent) {
  delete reinterpret_cast<Event*>(hEvent);
  return CUDA_SUCCESS;
}

#define SUCCEEDS(function, ...) \
  CUresult function(__VA_ARGS__) { return CUDA_SUCCESS; }

SUCCEEDS(cuCtxGetCurrent, CUcontext*)
SUCCEEDS(cuCtxGetDevice, CUdevice*)
SUCCEEDS(cuCtxGetId, CUcontext, unsigned long long*)
SUCCEEDS(cuDevicePrimaryCtxGetState, CUdevice, unsigned*, int*)
SUCCEEDS(cuKernelGetName, const char**, CUkernel)
SUCCEEDS(cuStreamGetCtx, CUstream, CUcontext*)
SUCCEEDS(cuStreamIsCapturing, CUstream, CUstreamCaptureStatus*)
SUCCEEDS(cuDeviceGetAttribute, int*, CUdevice_attribute, CUdevice)
SUCCEEDS(cuDeviceTotalMem, size_t*, CUdevice)
SUCCEEDS(cuMemGetInfo, size_t*, size_t*)
SUCCEEDS(cuFuncGetAttribute, int*, CUfunction_attribute, CUfunction)
SUCCEEDS(cuCtxPushCurrent, CUcontext)
SUCCEEDS(cuCtxPopCurrent, CUcontext*)
SUCCEEDS(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode*)
