#include "inject/phases/loop_search.hpp"

#include <cupti.h>

#include "inject/core/writing.hpp"
#include "inject/counters/quiet_gpu.hpp"
#include "inject/phases/busiest_kernels.hpp"
#include "journal/gpu_records.hpp"

namespace warpglass {
namespace {

// Enough for the quartiles of the steps, and for kernels that only some steps run.
constexpr int64_t kEnoughSteps = 24;
// A program that starts at once tends to end soon, and its kernels need repeats to be measured.
constexpr int64_t kEnoughEarlySteps = 10;
constexpr int64_t kEnoughSlowSteps = 5;
constexpr int64_t kLongLoopNs = 10'000'000'000;
// A loop of this many kernels is no part of start-up, however quick.
constexpr uint64_t kManyKernels = 150'000;
// Start-up has loops too, over a model's layers or a tuner's candidates. They are longer in a
// program that takes longer to start.
constexpr int64_t kStartUpPart = 8;
constexpr int64_t kShortestLoopNs = 150'000'000;
constexpr int64_t kLongestAskedNs = 2'000'000'000;
// Looking costs time for each launch in the history.
constexpr int64_t kLookGrowthPart = 8;
constexpr int64_t kLookPeriodNs = 200'000'000;
constexpr int64_t kNoticeableNs = 20'000;

const int64_t process_start_ns = monotonic_now_ns();

// Puts the time of its life on the timeline as the profiler's.
class OwnTime {
 public:
  OwnTime() = default;
  OwnTime(const OwnTime&) = delete;
  OwnTime& operator=(const OwnTime&) = delete;
  ~OwnTime() {
    const uint64_t end_ns = read_clock_ns(CLOCK_REALTIME);
    if (end_ns > start_ns_ + kNoticeableNs && is_recording()) {
      write(OverheadRecord{.kind = OverheadRecord::kLoopSearch,
                           .start_unix_ns = start_ns_,
                           .end_unix_ns = end_ns,
                           .tid = static_cast<uint32_t>(syscall(SYS_gettid))});
    }
  }

 private:
  uint64_t start_ns_ = read_clock_ns(CLOCK_REALTIME);
};

bool has_enough_steps(const RunningLoop& loop) {
  return loop.steps >=
         (telling_length_ns(loop.start_ns) == kShortestLoopNs ? kEnoughEarlySteps : kEnoughSteps);
}

}  // namespace

int64_t telling_length_ns(int64_t start_ns) {
  return std::clamp((start_ns - process_start_ns) / kStartUpPart, kShortestLoopNs, kLongestAskedNs);
}

LoopSearch::LoopSearch() : kernels_before_(kernels_traced()) {}

uint64_t LoopSearch::kernels() const { return kernels_traced() - kernels_before_; }

bool LoopSearch::is_enough(const RunningLoop& loop) const {
  // A graph is one launch of many kernels.
  const double kernels_a_launch = std::max(1.0, static_cast<double>(kernels()) / launches_);
  return (has_enough_steps(loop) && (loop.length_ns >= telling_length_ns(loop.start_ns) ||
                                     loop.launches() * kernels_a_launch >= kManyKernels)) ||
         (loop.steps >= kEnoughSlowSteps && loop.length_ns >= kLongLoopNs);
}

void LoopSearch::wait_for_gpu() {
  const OwnTime own;
  const int64_t start_ns = monotonic_now_ns();
  if (QuietGpu()) {
    history.add_wait(monotonic_now_ns() - start_ns);
  }
}

std::optional<RunningLoop> LoopSearch::look() {
  const OwnTime own;
  return history.running_loop();
}

std::optional<RunningLoop> LoopSearch::add_launch(uint64_t kernel, int64_t now_ns) {
  history.add(kernel, now_ns);
  if (++launches_ < next_look_ && now_ns < next_look_ns_) {
    return std::nullopt;
  }
  next_look_ = launches_ + history.size() / kLookGrowthPart;
  next_look_ns_ = now_ns + kLookPeriodNs;
  std::optional<RunningLoop> loop = look();
  // The steps may be quick only on the host. Waiting tells, and is rare enough to change little.
  if (loop && !is_enough(*loop) && has_enough_steps(*loop) && 2 * loop->launches() >= launches_ &&
      launches_ >= next_wait_) {
    next_wait_ = 2 * launches_;
    wait_for_gpu();
    loop = look();
  }
  return loop && is_enough(*loop) ? loop : std::nullopt;
}

}  // namespace warpglass
