#include "inject/host/host_settings.hpp"

namespace warpglass {

constinit HostSettings host_settings;
constinit std::atomic<bool> is_host_prepared;

void read_host_settings() {
  HostSettings& settings = host_settings;
  const uint64_t ticks_per_ms =
      control->uses_tsc != 0 ? number_setting("tsc_ticks_per_ms") : 1'000'000;
  const auto ticks_of = [&](uint64_t ns) {
    return ns == kNever ? kNever : static_cast<Ticks>(1e-6 * ns * ticks_per_ms);
  };
  settings.os_threshold = ticks_of(number_setting("osrt_threshold_ns"));
  settings.blocking_time = ticks_of(100'000);
  settings.python_at_cuda_calls = !setting("python_backtrace").empty();
  settings.host_parts = {!setting("native_stacks").empty(),
                         settings.python_at_cuda_calls || !setting("python_sampling").empty()};

  for (size_t index = 0; index < kCallCategoryNames.size(); ++index) {
    std::array<char, 64> name{};
    kCallCategoryNames[index].copy(stpcpy(name.data(), "stack_ns_"), name.size() / 2);
    settings.cuda_thresholds[index] = ticks_of(number_setting(name.data(), kNever));
    settings.native_at_library_calls |= settings.cuda_thresholds[index] != kNever;
  }
}

}  // namespace warpglass
