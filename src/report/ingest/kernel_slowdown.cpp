#include "report/ingest/kernel_slowdown.hpp"

#include <algorithm>
#include <cmath>

namespace warpglass {
namespace {

constexpr uint32_t kHopper = 9;
constexpr double kWarpThreads = 32;
// A grid that fits on the GPU at once pays for the added code once, which is too little to see.
constexpr double kResidentWarps = 64;

// A kernel takes this long to start and drain, and the GPU hands out one block in so many cycles.
constexpr double kStartNs = 1000;
constexpr double kHandOutCycles = 1.202;

// The added code takes 10 issue slots, and an SM has 4 schedulers.
constexpr double kIssueCycles = 2.5;
// The shortest warps have no work of their own to overlap its latency with. One that does nothing
// is recorded at 10 cycles, of which 4.75 are added. From 22 cycles on, only the slots count.
constexpr double kEmptyWarpCycles = 10;
constexpr double kEmptyWarpAddedCycles = 4.75;
constexpr double kOverlappingWarpCycles = 22;

// Up to here a warp is too short to keep DRAM busy with one word a thread.
constexpr double kShortWarpCycles = 30;
// A warp that has the time to read and write 16 bytes a thread is taken to wait for DRAM. If it
// computes instead, the added code is about 3% of it. The same holds with slower memory.
constexpr double kStreamingWarpBytes = 2 * 16 * kWarpThreads;
constexpr double kStreamingWarpNs = 0.3;

// 1 up to `from`, and then straight down to 0 at `to`.
double fade(double value, double from, double to) {
  return value >= to ? 0 : value <= from ? 1 : (to - value) / (to - from);
}

double product(const auto& sizes) { return static_cast<double>(sizes[0]) * sizes[1] * sizes[2]; }

}  // namespace

int64_t kernel_slowdown_ns(const DeviceRecord& device, const KernelRecord& kernel,
                           int64_t recorded_ns) {
  const double blocks = product(kernel.grid);
  const double warps = blocks * std::ceil(product(kernel.block) / kWarpThreads);
  if (device.compute_major != kHopper || warps <= kResidentWarps * device.sm_count ||
      device.sm_count == 0 || device.clock_khz == 0 || device.memory_kilobytes_per_second == 0) {
    return 0;
  }
  const double cycles_per_ns = device.clock_khz / 1e6;
  const double bytes_per_ns = static_cast<double>(device.memory_kilobytes_per_second) / 1e6;
  // What one more cycle in each warp adds to the kernel.
  const double cycle_ns = warps / device.sm_count / cycles_per_ns;
  const double running_ns = static_cast<double>(recorded_ns) - kStartNs;
  const double streaming_ns =
      warps * std::min(kStreamingWarpNs, kStreamingWarpBytes / bytes_per_ns);

  const double added_cycles =
      std::lerp(kIssueCycles, kEmptyWarpAddedCycles,
                fade(running_ns / cycle_ns, kEmptyWarpCycles, kOverlappingWarpCycles));
  // Between short and streaming warps a kernel may be of either sort. Squaring takes out half at
  // 8 bytes a thread each way, which is as far from the one as from the other.
  const double exposed =
      fade(static_cast<double>(recorded_ns), kShortWarpCycles * cycle_ns + kStartNs, streaming_ns);
  const double above_hand_out_ns = running_ns - blocks * kHandOutCycles / cycles_per_ns;
  return static_cast<int64_t>(
      std::max(0.0, std::min(added_cycles * cycle_ns * exposed * exposed, above_hand_out_ns)));
}

}  // namespace warpglass
