#include "report/ingest/counters/odd_repeats.hpp"

#include <algorithm>
#include <vector>

namespace warpglass {
namespace {

// A pass whose time is this far from the first one's did other work.
constexpr double kSameWorkShare = 0.25;
// The host's clock sees a profiled launch only to within this.
constexpr double kJitterNs = 400'000;
// A pass with counters of the SMs takes the host this long for any kernel, and others take less.
constexpr double kSlowestSetUpNs = 1'000'000;
// A virtual machine also holds up the odd launch, by as much as 1.1 ms in 1,200 passes on an H100.
constexpr double kLongestPauseNs = 2'000'000;
constexpr double kMostPausedShare = 0.25;
// A kernel this long shows other work in its time, whatever its arguments.
constexpr double kTimeTellsNs = 4'000'000;

bool is_longer(double ns, double than_ns) {
  than_ns = std::max(than_ns, kSlowestSetUpNs);
  return ns - than_ns > kSameWorkShare * than_ns + kJitterNs;
}

// Pauses are few and brief, and only add time.
void take_out_pauses(std::map<uint32_t, RangeFacts>& by_pass) {
  std::vector<int64_t*> times;
  times.reserve(by_pass.size());
  for (auto& [pass, facts] : by_pass) {
    times.push_back(&facts.host_ns);
  }
  std::ranges::sort(times, {}, [](const int64_t* ns) { return *ns; });
  const int64_t usual_ns = *times[times.size() / 2];
  std::erase_if(times, [&](const int64_t* ns) { return !is_longer(*ns, usual_ns); });
  if (times.size() <= kMostPausedShare * by_pass.size()) {
    for (int64_t* ns : times) {
      *ns = *ns < usual_ns + kLongestPauseNs ? usual_ns : *ns;
    }
  }
}

}  // namespace

std::set<uint32_t> odd_repeats(std::map<uint32_t, RangeFacts> by_pass) {
  std::set<uint32_t> odd;
  if (by_pass.empty()) {
    return odd;
  }
  take_out_pauses(by_pass);
  const RangeFacts& first = by_pass.begin()->second;
  for (const auto& [pass, facts] : by_pass) {
    const auto [shorter, longer] = std::minmax(first.host_ns, facts.host_ns);
    if (is_longer(longer, shorter) ||
        (facts.sizes_hash != first.sizes_hash && shorter < kTimeTellsNs)) {
      odd.insert(pass);
    }
  }
  return odd;
}

}  // namespace warpglass
