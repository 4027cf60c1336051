// The least that any CUPTI tracer costs: an injected library that turns tracing on and throws the
// records away. FLOOR is a set of letters:
//   k  kernel records
//   l  a callback on the runtime's launch call
//   m  Warpglass's other kinds of record, and its flushing
#include <cupti.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>

namespace {

bool has(char letter) {
  const char* letters = std::getenv("FLOOR");
  return letters != nullptr && std::strchr(letters, letter) != nullptr;
}

void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 4 << 20;
  *buffer = static_cast<uint8_t*>(std::calloc(1, *size));
  *most_records = 0;
}

void take_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t) { std::free(buffer); }

void on_call(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
  thread_local std::array<volatile uint64_t, 4096> ring;
  thread_local size_t next = 0;
  ring[next++ % ring.size()] =
      __builtin_ia32_rdtsc() + static_cast<const CUpti_CallbackData*>(data)->correlationId;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  if (has('k')) {
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  }
  if (has('l')) {
    CUpti_SubscriberHandle subscriber = nullptr;
    cuptiSubscribe(&subscriber, on_call, nullptr);
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                        CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
  }
  static std::jthread flusher;
  if (has('m')) {
    for (const auto kind :
         {CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONTEXT, CUPTI_ACTIVITY_KIND_STREAM,
          CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
          CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_OVERHEAD}) {
      cuptiActivityEnable(kind);
    }
    flusher = std::jthread([](const std::stop_token& exiting) {
      while (!exiting.stop_requested()) {
        cuptiActivityFlushAll(0);
        std::this_thread::sleep_for(std::chrono::milliseconds(250));
      }
    });
  }
  return 1;
}
