// Turns watching on and off inside a process under `warpglass watch`, by patching what is loaded.
//
// While it is off, a kernel's launch jumps from the shim's stub straight to the driver, and the
// driver's other calls pass the shim but not the collector. So "off" still pays for:
//
// - that jump, and the shim's part of each copy, fill and wait;
// - NVTX ranges, and the collector's wrappers of libc;
// - the recorder's work on other cores, and the perf events that wait, disabled, for a window;
// - whatever the driver does differently once it has loaded a tool, or has made our events.
#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>
#include <vector>

#include "arch/plain_dlsym.hpp"
#include "inject/shims/hooks.hpp"

namespace warpglass {
namespace {

// Bytes that take turns with those at `place`.
struct Patch {
  char* place;
  std::vector<char> bytes;
};

struct [[gnu::packed]] Jump {
  std::array<uint8_t, 2> load_rax = {0x48, 0xb8};
  void* target;
  std::array<uint8_t, 2> jump_to_rax = {0xff, 0xe0};
};

// A driver refuses a look-up for a newer CUDA than its own.
constexpr int kOldestVersion = 12000;

std::atomic<int> strays;

void require(bool holds, const char* what) {
  if (!holds) {
    std::fprintf(stderr, "watch_switch: %s\n", what);
    std::abort();
  }
}

Patch make_patch(const void* address, const auto& value) {
  auto* place = static_cast<char*>(const_cast<void*>(address));
  const size_t offset = reinterpret_cast<uintptr_t>(place) % getpagesize();
  require(mprotect(place - offset, offset + sizeof value, PROT_READ | PROT_WRITE | PROT_EXEC) == 0,
          "code may not be made writable here");
  const auto* bytes = reinterpret_cast<const char*>(&value);
  return {place, {bytes, bytes + sizeof value}};
}

void* look_up(void* get_proc_address, const char* name) {
  void* address = nullptr;
  reinterpret_cast<decltype(&cuGetProcAddress)>(get_proc_address)(
      name, &address, kOldestVersion, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
  return address;
}

bool ignore_call(TracedFunction& function, const CallArguments& /*arguments*/) {
  if (std::string_view(function.name).starts_with("cuLaunchKernel")) {
    ++strays;
  }
  return false;
}

std::vector<Patch> make_patches() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  require(driver != nullptr && &warpglass_shim_hooks != nullptr, "no driver is being watched");
  std::vector<Patch> patches = {make_patch(&warpglass_shim_hooks.begin_driver_call, &ignore_call)};
  for (const char* name : {"cuLaunchKernel", "cuLaunchKernelEx"}) {
    void* stub = look_up(dlsym(driver, "cuGetProcAddress_v2"), name);
    void* real = look_up(plain_dlsym(driver, "cuGetProcAddress_v2"), name);
    require(stub != real, "the shim does not stand in front of launches");
    patches.push_back(make_patch(stub, Jump{.target = real}));
  }
  return patches;
}

}  // namespace

// Call it while no thread launches. It returns how many launches so far took another stub, and so
// paid for the shim while watching was off.
extern "C" WARPGLASS_VISIBLE int switch_watching(bool on) {
  static std::vector<Patch> patches = make_patches();
  static bool is_on = true;
  if (std::exchange(is_on, on) != on) {
    for (Patch& patch : patches) {
      std::swap_ranges(patch.bytes.begin(), patch.bytes.end(), patch.place);
    }
  }
  return strays;
}

}  // namespace warpglass
