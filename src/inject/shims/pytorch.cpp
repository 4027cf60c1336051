// Shows PyTorch's operators as ranges (--pytorch), through the observers that its dispatcher calls
// around each one. Unlike a profiler's, a global observer sees every thread, leaves torch.profiler
// free for the program, and needs no Python.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstring>

#include "inject/shims/hooks.hpp"
#include "inject/shims/symbol_lookup.hpp"

namespace warpglass {
namespace {

// at::RecordFunctionCallback, whose layout has held since PyTorch 1.11.
struct Observer {
  // It returns a std::unique_ptr, which is to say through a pointer that comes first.
  void** (*start)(void** context, const void* call);
  void (*end)(const void* call, void* context);
  double share_sampled = 1;
  // By at::RecordScope: operators, autograd nodes, TorchScript functions and record_function().
  std::array<bool, 10> scopes = {true, true, true, false, false, false, false, true};
  std::array<bool, 14> wants_more{};
};

const char* (*name_of_call)(const void* call) = nullptr;

using Switch = void (*)(uint64_t observer);
uint64_t observer = 0;
Switch disable = nullptr;
Switch enable = nullptr;

// The open calls, since an asynchronous one can end out of order or on another thread. Half an
// address tells them apart, and keeps small what is cut out of every thread's stack.
thread_local std::array<uint32_t, 64> open_calls;
thread_local size_t open_count = 0;

uint32_t key_of(const void* call) { return reinterpret_cast<uintptr_t>(call); }

void** on_start(void** context, const void* call) {
  if (open_count < open_calls.size()) {
    open_calls[open_count++] = key_of(call);
    warpglass_shim_hooks.push_operator(name_of_call(call));
  }
  *context = nullptr;
  return context;
}

void on_end(const void* call, void* /*context*/) {
  size_t depth = open_count;
  while (depth > 0 && open_calls[depth - 1] != key_of(call)) {
    --depth;
  }
  for (; depth > 0 && open_count >= depth; --open_count) {
    warpglass_shim_hooks.pop_operator();
  }
}

// At start for a C++ program, and otherwise when Python imports torch._C.
[[gnu::constructor]] void attach() {
  static std::atomic<bool> was_tried = false;
  if (was_tried || &warpglass_shim_hooks == nullptr) {
    return;
  }
  void* torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (torch != nullptr && !was_tried.exchange(true)) {
    const auto add_observer = reinterpret_cast<uint64_t (*)(Observer)>(
        plain_dlsym(torch, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"));
    name_of_call = reinterpret_cast<decltype(name_of_call)>(
        plain_dlsym(torch, "_ZNK2at14RecordFunction4nameEv"));
    if (add_observer != nullptr && name_of_call != nullptr) {
      observer = add_observer({on_start, on_end});
      disable = reinterpret_cast<Switch>(plain_dlsym(torch, "_ZN2at15disableCallbackEm"));
      enable = reinterpret_cast<Switch>(plain_dlsym(torch, "_ZN2at16reenableCallbackEm"));
      if (disable != nullptr && enable != nullptr) {
        warpglass_shim_hooks.set_operator_switch(
            [](bool on) { (on ? enable : disable)(observer); });
      }
    } else {
      warpglass_shim_hooks.notice(
          "this version of PyTorch cannot be observed, so its operators are not shown. "
          "torch.autograd.profiler.emit_nvtx() gives the same ranges.");
    }
  }
  dlerror();
}

}  // namespace

Lookup choose_lookup(void* /*handle*/, const char* name) {
  if (std::strcmp(name, "PyInit__C") == 0) {
    attach();
  }
  return nullptr;
}

}  // namespace warpglass
