#include "inject/watch/late_tracing.hpp"

#include <cstdlib>

#include "inject/core/own_thread.hpp"
#include "inject/core/patience.hpp"
#include "inject/cuda/tracing.hpp"
#include "inject/nvtx/ranges.hpp"
#include "inject/watch/driver_calls.hpp"
#include "journal/watch_records.hpp"

namespace warpglass {
namespace {

// Between two looks at whether the recorder lives.
constexpr int64_t kNapNs = 10'000'000'000;
// How long the program is held for CUPTI to load, from a slow disk at worst.
constexpr int64_t kLoadPatienceNs = 10'000'000'000;
// Between two looks at whether the captures have ended. Most take milliseconds.
constexpr int64_t kCaptureNapNs = 2'000'000;

enum class Stage { kOver, kWaiting, kLoading };

constinit std::atomic<Stage> stage;
constinit std::atomic<pid_t> waiting_pid;
constinit std::atomic<bool> has_ranges;
constinit std::atomic<bool> are_labels_wanted;

bool leave_waiting_for(Stage next) {
  Stage waiting = Stage::kWaiting;
  return stage.compare_exchange_strong(waiting, next);
}

// The stage is set first, so that a capture which begins meanwhile either is seen or waits.
bool begin_loading() {
  if (!leave_waiting_for(Stage::kLoading)) {
    return false;
  }
  const bool may_load = !is_any_capture_open();
  stage = may_load ? Stage::kLoading : Stage::kWaiting;
  return may_load;
}

// False if CUPTI is never to be loaded.
bool wait_to_load() {
  while (stage == Stage::kWaiting && !is_sandboxed()) {
    const uint32_t bell = control->bell;
    const uint32_t generation = control->capture_generation;
    const bool is_needed = generation % 2 == 1 || are_labels_wanted;
    if (is_needed && begin_loading()) {
      return true;
    }
    if (generation % 2 == 0) {
      this_process->pool->flushed_generation = generation;
    }
    wait_while(control->bell, bell, is_needed ? kCaptureNapNs : kNapNs);
    if (control->bell == bell && recorder_is_gone()) {
      watch_driver_calls(Watched::kNothing);
      return false;
    }
  }
  return false;
}

void serve() {
  if (!wait_to_load() || !start_tracing_late()) {
    this_process->pool->flushed_generation = UINT32_MAX;
  }
  stage = Stage::kOver;
}

// CUPTI must not meet a driver that is being taken apart.
void before_exit() {
  if (!is_sandboxed() && waiting_pid == getpid()) {
    wait_until(kLoadPatienceNs,
               [] { return leave_waiting_for(Stage::kOver) || stage == Stage::kOver; });
  }
}

// Ranges may come before CUDA starts.
[[gnu::constructor(103)]] void look_out_for_ranges() {
  if (find_recorder() && traces_late() && setting_has("trace", "nvtx")) {
    has_ranges = !setting(kOperatorsSetting).empty();
    push_pop_observer = [](bool, std::string_view) noexcept {
      if (!has_ranges.load(std::memory_order_relaxed)) {
        has_ranges = true;
      }
    };
  }
}

}  // namespace

bool traces_late() {
  const std::string_view mode = setting(kWatchSetting);
  return mode == kWatchAll || mode == kWatchCaptures || mode == kWatchCalls;
}

void trace_when_needed() {
  if (is_recording()) {
    start_tracing_late();
    return;
  }
  stage = Stage::kWaiting;
  if (!start_own_thread<serve>()) {
    stage = Stage::kOver;
    tell_user("Windows will lack GPU work: the process may start no more threads (ulimit -u).");
    return;
  }
  waiting_pid = getpid();
  // So that `start` returns only once this process is tracing.
  this_process->pool->holds_gpu_records = 1;
  std::atexit(before_exit);
}

void prepare_graph_labels() {
  if (stage == Stage::kWaiting && has_ranges && !is_any_capture_open()) {
    are_labels_wanted = true;
    control->ring();
    wait_until(kLoadPatienceNs, [] { return stage == Stage::kOver; });
  }
}

void wait_while_cupti_loads() {
  wait_until(kLoadPatienceNs, [] { return stage != Stage::kLoading; });
}

}  // namespace warpglass
