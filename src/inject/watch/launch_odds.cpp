#include "inject/watch/launch_odds.hpp"

#include <algorithm>
#include <atomic>

namespace warpglass {
namespace {

// A timed launch costs the host about 10 µs and the GPU about 3, which makes 0.25% and 0.08%.
constexpr float kGpuNsPerSample = 4e6F;
// About the longest that a framework takes from one launch to the next. After a shorter kernel, a
// GPU that was idle is idle again.
constexpr float kHostPaceNs = 64e3F;
// Even the shortest kernel is timed now and then, in case it has become long.
constexpr float kLongestOdds = 4096;
// Until a kernel's first time is known, its odds double up to these.
constexpr float kLongestFirstOdds = 64;
// How many of the latest samples the usual time follows.
constexpr float kRememberedSamples = 8;
// Kernels that share a place share their odds, which costs precision and adds no bias.
constexpr size_t kPlaces = 1 << 14;

constexpr double kRolls = 0x1p32;

// Threads may overwrite each other's updates: any odds are right, as each sample carries its own.
struct Odds {
  std::atomic<uint32_t> losing_rolls;  // 0 at first, which chooses the launch.
  std::atomic<float> usual_ns;         // 0 until a time is known.
  std::atomic<bool> is_never_drawn;

  void set(float one_in) {
    losing_rolls = static_cast<uint32_t>(kRolls - kRolls / std::max(one_in, 1.0F));
  }
};

constinit Odds all_odds[kPlaces];
// Threads begin far apart, or those that launch little would all draw alike.
constexpr uint64_t kSeedStep = 0x9e3779b97f4a7c15;
constinit std::atomic<uint64_t> last_seed;
constinit thread_local uint64_t dice = 0;

// A linear congruential generator's upper bits.
uint32_t roll() {
  if (dice == 0) [[unlikely]] {
    dice = last_seed += kSeedStep;
  }
  dice = dice * 6364136223846793005ULL + 1442695040888963407ULL;
  return dice >> 32;
}

[[gnu::cold, gnu::noinline]] float choose(Odds& odds, uint32_t losing_rolls) {
  const auto chance = static_cast<float>(1 - losing_rolls / kRolls);
  // The first time may be long in coming, behind a full queue, or never come.
  if (odds.usual_ns == 0) {
    odds.set(std::min(2 / chance, kLongestFirstOdds));
  }
  return odds.is_never_drawn ? 0 : chance;
}

// A launch that found the GPU idle counts by the share of the time in which it kept the GPU busy.
float counted_ns(const TimedLaunchRecord& launch) {
  if (launch.was_queued != 0) {
    return static_cast<float>(launch.elapsed_ns);
  }
  const float gpu_ns = std::max(static_cast<float>(launch.elapsed_ns - launch.launch_ns), 0.0F);
  return gpu_ns * gpu_ns / (gpu_ns + kHostPaceNs);
}

}  // namespace

float draw_launch(TextId work) {
  Odds& odds = all_odds[work % kPlaces];
  const uint32_t losing_rolls = odds.losing_rolls.load(std::memory_order_relaxed);
  if (roll() < losing_rolls) [[likely]] {
    return 0;
  }
  return choose(odds, losing_rolls);
}

void note_launch_time(const TimedLaunchRecord& launch) {
  Odds& odds = all_odds[launch.work % kPlaces];
  const float sample_ns = std::max(counted_ns(launch), 1.0F);
  const float before_ns = odds.usual_ns;
  const float usual_ns =
      before_ns == 0 ? sample_ns : before_ns + (sample_ns - before_ns) / kRememberedSamples;
  odds.usual_ns = usual_ns;
  odds.set(std::min(kGpuNsPerSample / usual_ns, kLongestOdds));
}

void never_draw(TextId work) { all_odds[work % kPlaces].is_never_drawn = true; }

}  // namespace warpglass
