// OpenACC's regions, through the standard's profiling interface. The runtime finds this library
// through ACC_PROFLIB.
#include <array>
#include <cstdio>
#include <cstring>

#include "inject/shims/hooks.hpp"

namespace warpglass {
namespace {

// The beginning of acc_prof_info.
struct EventSite {
  int event;
  int valid_bytes;
  int version;
  int device_type;
  int device_number;
  int thread_id;
  long async;
  long async_queue;
  const char* file;
  const char* function;
  int line;
};

using Callback = void (*)(EventSite*, void*, void*);

struct Region {
  int start_event;  // An acc_event_t. The next number is that of its end.
  const char* name;
  const char* category;
};

constexpr std::array<Region, 9> kRegions = {{
    {1, "Device Init", "set-up"},
    {10, "Enter Data", "transfer"},
    {12, "Exit Data", "transfer"},
    {14, "Update", "transfer"},
    {16, "Compute Construct", "compute"},
    {18, "Enqueue Launch", "compute"},
    {20, "Enqueue Upload", "transfer"},
    {22, "Enqueue Download", "transfer"},
    {24, "Wait", "wait"},
}};

// One bit for each open region, set where it is being recorded.
thread_local uint64_t recorded = 0;

void on_start(EventSite* site, void* /*event*/, void* /*api*/) {
  for (const Region& region : kRegions) {
    if (region.start_event != site->event) {
      continue;
    }
    TracedFunction function{"openacc", region.name, region.category};
    std::array<char, 200> name;
    if (site->file != nullptr) {
      const char* slash = std::strrchr(site->file, '/');
      std::snprintf(name.data(), name.size(), "%s@%s:%d", region.name,
                    slash != nullptr ? slash + 1 : site->file, site->line);
      function.name = name.data();
    }
    recorded = recorded << 1 | (warpglass_shim_hooks.enter_call(function) ? 1 : 0);
  }
}

void on_end(EventSite* /*site*/, void* /*event*/, void* /*api*/) {
  if ((recorded & 1) != 0) {
    warpglass_shim_hooks.exit_call(kNoValue, kNoValue);
  }
  recorded >>= 1;
}

}  // namespace

extern "C" WARPGLASS_VISIBLE void acc_register_library(void (*add)(int, Callback, int),
                                                       void* /*remove*/, void* /*look_up*/) {
  if (&warpglass_shim_hooks == nullptr) {
    return;
  }
  for (const Region& region : kRegions) {
    add(region.start_event, on_start, 0);
    add(region.start_event + 1, on_end, 0);
  }
}

}  // namespace warpglass
