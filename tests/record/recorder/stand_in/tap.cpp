// Makes tapes, on a machine with a GPU. It stands between the collector and the real CUPTI, and
// takes the program's NVTX calls. tests/record/recorder/README.md has the command.

#define NVTX_NO_IMPL
#include <cupti.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#define REAL(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(dlopen("libcupti.so.13", RTLD_NOW), #function))

namespace {

CUpti_CallbackFunc subscriber = nullptr;
CUpti_BuffersCallbackCompleteFunc take_buffer = nullptr;

void put(const char* kind, std::initializer_list<uint64_t> numbers, const std::string& rest = {}) {
  static FILE* tape = std::fopen(std::getenv("TAPE"), "w");
  uint64_t now = 0;
  cuptiGetTimestamp(&now);
  std::string line =
      std::string(kind) + ' ' + std::to_string(syscall(SYS_gettid)) + ' ' + std::to_string(now);
  for (const uint64_t number : numbers) {
    line += ' ' + std::to_string(number);
  }
  std::fputs((line + (rest.empty() ? "" : " ") + rest + '\n').c_str(), tape);
  std::fflush(tape);
}

void put_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const char* name = nullptr;
  cuptiGetCallbackName(domain, id, &name);
  const std::string_view spelt = name;
  std::array<uint64_t, 2> handles{};
  if (spelt.find("Event") != std::string_view::npos ||
      spelt.find("StreamSync") != std::string_view::npos) {
    std::memcpy(handles.data(), call.functionParams, sizeof handles);
  }
  const bool has_result =
      call.callbackSite == CUPTI_API_EXIT && call.functionReturnValue != nullptr;
  put("call",
      {domain, id, call.callbackSite, call.correlationId, call.contextUid,
       has_result ? *static_cast<const uint32_t*>(call.functionReturnValue) : 0, handles[0],
       handles[1]},
      name);
}

void put_graph_event(CUpti_CallbackId id, const CUpti_GraphData& event) {
  uint32_t graph = 0;
  uint64_t node = 0;
  uint64_t original = 0;
  cuptiGetGraphId(event.graph, &graph);
  if (id != CUPTI_CBID_RESOURCE_GRAPH_CREATED) {
    cuptiGetGraphNodeId(event.node, &node);
  }
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
    cuptiGetGraphNodeId(event.originalNode, &original);
  }
  put("graph", {id, graph, node, original});
}

void on_callback(void* user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
    put_call(domain, id, *static_cast<const CUpti_CallbackData*>(data));
  } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    const void* event = static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor;
    put_graph_event(id, *static_cast<const CUpti_GraphData*>(event));
  }
  subscriber(user, domain, id, data);
}

void on_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size, size_t used) {
  CUpti_Activity* next = nullptr;
  for (bool has_next = used > 0 && cuptiActivityGetNextRecord(buffer, used, &next) == CUPTI_SUCCESS;
       has_next;) {
    CUpti_Activity* record = next;
    has_next = cuptiActivityGetNextRecord(buffer, used, &next) == CUPTI_SUCCESS;
    std::string text;
    const auto* end = has_next ? reinterpret_cast<uint8_t*>(next) : buffer + used;
    for (const auto* byte = reinterpret_cast<uint8_t*>(record); byte < end; ++byte) {
      text += {"0123456789abcdef"[*byte >> 4], "0123456789abcdef"[*byte & 15]};
    }
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      text = text + ' ' + reinterpret_cast<CUpti_ActivityKernel11*>(record)->name;
    } else if (record->kind == CUPTI_ACTIVITY_KIND_DEVICE) {
      text = text + ' ' + reinterpret_cast<CUpti_ActivityDevice5*>(record)->name;
    }
    put("record", {}, text);
  }
  take_buffer(context, stream, buffer, size, used);
}

int push(const char* name) {
  put("push", {}, name);
  return 0;
}

int pop() {
  put("pop", {});
  return 0;
}

int push_in_domain(nvtxDomainHandle_t, const nvtxEventAttributes_t* event) {
  return push(event->message.ascii);
}

}  // namespace

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                              void* user, CUpti_SubscriberParams* names) {
  subscriber = callback;
  return REAL(cuptiSubscribe_v2)(handle, on_callback, user, names);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  take_buffer = complete;
  return REAL(cuptiActivityRegisterCallbacks)(request, on_buffer);
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t is_per_thread,
                               uint32_t* id) {
  const CUptiResult result = REAL(cuptiGetStreamIdEx)(context, stream, is_per_thread, id);
  put("stream", {reinterpret_cast<uint64_t>(stream), is_per_thread, *id});
  return result;
}

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  const auto set = [&](NvtxCallbackModule module, unsigned id, auto* function) {
    NvtxFunctionTable table = nullptr;
    unsigned size = 0;
    callbacks->GetModuleFunctionTable(module, &table, &size);
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  set(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, push);
  set(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, pop);
  set(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, push_in_domain);
  set(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, pop);
  return 1;
}
