#include "inject/counters/devices.hpp"

#include <list>

#include "inject/counters/graph_launches.hpp"
#include "inject/counters/traced_launches.hpp"
#include "inject/cuda/calls.hpp"
#include "inject/cuda/graphs.hpp"

namespace warpglass {
namespace {

struct Devices {
  std::mutex mutex;
  std::map<CUdevice, DeviceMeasurements> by_ordinal;
  // A thread that waited for its turn may still point into these.
  std::list<std::map<CUdevice, DeviceMeasurements>> earlier;
};

Devices& all() {
  static Devices& devices = *new Devices;
  return devices;
}

constinit std::atomic<bool> has_stopped;

}  // namespace

DeviceMeasurements& current_device() {
  CUdevice ordinal = 0;
  DRIVER(cuCtxGetDevice, &ordinal);
  const std::lock_guard lock(all().mutex);
  return all().by_ordinal.try_emplace(ordinal, ordinal).first->second;
}

void rest_devices(CUcontext ending) {
  const std::lock_guard lock(all().mutex);
  for (auto& [ordinal, device] : all().by_ordinal) {
    device.rest(ending);
  }
  note_all_rested();
}

bool rest_devices_if_quiet(CUcontext ending) {
  if (!holds_instruments() || has_stopped) {
    return true;
  }
  const QuietGpu quiet;
  if (quiet) {
    rest_devices(ending);
  }
  return static_cast<bool>(quiet);
}

bool holds_shared_gpu() {
  if (!holds_instruments()) {
    return false;
  }
  const std::lock_guard lock(all().mutex);
  return std::ranges::any_of(all().by_ordinal,
                             [](const auto& each) { return each.second.holds_shared_gpu(); });
}

void measure_afresh() {
  const std::lock_guard lock(all().mutex);
  all().earlier.emplace_back().swap(all().by_ordinal);
}

void stop_measuring_for_good() {
  has_stopped = true;
  stop_following_graphs();
  for_each_named_call([](CUpti_CallbackDomain domain, CUpti_CallbackId id, const char*) {
    release_callback(domain, id);
  });
  forget_all_graphs();
  forget_all_graph_kernels();
  forget_all_code();
}

bool may_still_measure() { return !has_stopped; }

}  // namespace warpglass
