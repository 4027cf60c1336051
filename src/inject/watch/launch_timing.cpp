#include "inject/watch/launch_timing.hpp"

#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "inject/core/guest.hpp"
#include "inject/core/writing.hpp"
#include "inject/watch/driver.hpp"
#include "inject/watch/driver_calls.hpp"
#include "inject/watch/launch_odds.hpp"
#include "inject/watch/reading_gate.hpp"

namespace warpglass {
namespace {

// For each context. It lets the host run a second ahead of the GPU.
constexpr size_t kMostPairs = 256;
// Made ahead of need, and a few, since each of several threads may want one.
constexpr size_t kSparePairs = 4;
// Some ways of ending a context pass us by, so the oldest is given up.
constexpr size_t kMostContexts = 64;
// A program may wait far more often than it is worth asking.
constexpr int64_t kCollectPeriodNs = 1'000'000;

struct Pending {
  EventPair events;
  // The stream and, where its handle means another stream to each thread, the thread.
  std::pair<CUstream, const void*> queue;
  TimedLaunchRecord record;
};

struct ContextEvents {
  CUgreenCtx green = nullptr;
  CUdevice device = 0;
  size_t pairs = 0;
  std::vector<EventPair> spare;
  std::vector<Pending> pending;  // The oldest first.
};

// Never held across a call that could block.
constinit std::mutex contexts_mutex;
constinit std::atomic<bool> has_pending;
constinit std::atomic<int64_t> next_collect_ns;

std::map<ContextKey, ContextEvents>& contexts() {
  static auto& all = *new std::map<ContextKey, ContextEvents>;
  return all;
}

// Empty if the thread has no living context.
std::optional<ContextKey> current_context() {
  ContextKey key;
  const bool lives = watch_driver.current_context(&key.handle) == CUDA_SUCCESS &&
                     watch_driver.context_id(nullptr, &key.id) == CUDA_SUCCESS;
  return lives ? std::optional(key) : std::nullopt;
}

// A launch may name a stream of any context, but an event only one of its own.
bool is_of_context(CUstream stream, ContextKey context) {
  CUcontext owner = nullptr;
  return watch_driver.stream_context(stream, &owner) == CUDA_SUCCESS && owner == context.handle;
}

ContextEvents& current_events(ContextKey context) {
  if (contexts().size() == kMostContexts && !contexts().contains(context)) {
    contexts().erase(contexts().begin());
  }
  const auto [place, is_new] = contexts().try_emplace(context);
  ContextEvents& events = place->second;
  if (is_new) {
    watch_driver.current_device(&events.device);
    if (watch_driver.green_context != nullptr) {
      watch_driver.green_context(nullptr, &events.green);
    }
  }
  return events;
}

// A stream finishes in order, so nothing is asked of one behind its first unfinished pair.
void read_finished(std::vector<Pending>& pending, std::vector<EventPair>& spare) {
  std::vector<decltype(Pending::queue)> busy;
  std::erase_if(pending, [&](const Pending& pair) {
    if (std::ranges::count(busy, pair.queue) > 0) {
      return false;
    }
    // The driver's manual leaves polling to this call alone.
    const CUresult state = watch_driver.query_event(pair.events.after);
    if (state == CUDA_ERROR_NOT_READY) {
      busy.push_back(pair.queue);
      return false;
    }
    float elapsed_ms = 0;
    if (state == CUDA_SUCCESS && watch_driver.elapsed_time(&elapsed_ms, pair.events.before,
                                                           pair.events.after) == CUDA_SUCCESS) {
      TimedLaunchRecord record = pair.record;
      record.elapsed_ns = static_cast<int64_t>(1e6 * elapsed_ms);
      note_launch_time(record);
      write(record);
    }
    spare.push_back(pair.events);
    return true;
  });
}

// Only recording an event again is known to take no lock, so each is recorded once here.
void add_pair(std::vector<EventPair>& spare, CUstream stream) {
  EventPair pair;
  if (watch_driver.create_event(&pair.before, CU_EVENT_DEFAULT) == CUDA_SUCCESS &&
      watch_driver.create_event(&pair.after, CU_EVENT_DEFAULT) == CUDA_SUCCESS &&
      watch_driver.record_event(pair.before, stream) == CUDA_SUCCESS &&
      watch_driver.record_event(pair.after, stream) == CUDA_SUCCESS) {
    spare.push_back(pair);
  }
}

// What a thread has taken from a context, to work on without the lock.
struct Borrowed {
  std::vector<Pending> pending;
  std::vector<EventPair> spare;
  size_t new_pairs = 0;
};

Borrowed borrow(ContextKey context, bool may_add_pairs) {
  const std::lock_guard lock(contexts_mutex);
  ContextEvents& events = current_events(context);
  Borrowed borrowed{std::exchange(events.pending, {})};
  if (may_add_pairs && events.spare.size() < kSparePairs) {
    borrowed.new_pairs = std::min(kSparePairs - events.spare.size(), kMostPairs - events.pairs);
  }
  return borrowed;
}

void give_back(ContextKey context, Borrowed& borrowed) {
  const std::lock_guard lock(contexts_mutex);
  ContextEvents& events = current_events(context);
  events.pairs += borrowed.new_pairs;
  events.pending.swap(borrowed.pending);
  std::ranges::copy(borrowed.pending, std::back_inserter(events.pending));
  std::ranges::copy(borrowed.spare, std::back_inserter(events.spare));
  has_pending = std::ranges::any_of(
      contexts(), [](const auto& entry) { return !entry.second.pending.empty(); });
}

// `latest` is a launch that has just been timed, or has found no pair to spare.
void read_and_replenish(ContextKey context, LaunchTiming* latest) {
  if (latest != nullptr && latest->events.before != nullptr) {
    const CUresult first_event = watch_driver.query_event(latest->events.before);
    latest->record.was_queued = first_event == CUDA_ERROR_NOT_READY ? 1 : 0;
  }
  Borrowed borrowed = borrow(context, latest != nullptr);
  read_finished(borrowed.pending, borrowed.spare);
  borrowed.new_pairs -= std::min(borrowed.new_pairs, borrowed.spare.size());
  for (size_t added = 0; added < borrowed.new_pairs; ++added) {
    add_pair(borrowed.spare, latest->stream);
  }
  give_back(context, borrowed);
}

// It does nothing while another thread's call is open, or another thread is at the same. Nor during
// a capture, since the driver does not promise that an event can be read once its stream is being
// captured. In the relaxed mode, our calls cannot spoil one that begins all the same.
void tend_between_calls(ContextKey context, LaunchTiming* latest) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  if (const ReadingTurn turn;
      turn && !is_any_capture_open() && watch_driver.exchange_capture_mode(&mode) == CUDA_SUCCESS) {
    guarded([&] { read_and_replenish(context, latest); });
    watch_driver.exchange_capture_mode(&mode);
  }
}

void forget_if(const auto& has_ended) {
  const std::lock_guard lock(contexts_mutex);
  std::erase_if(contexts(),
                [&](const auto& entry) { return has_ended(entry.first, entry.second); });
}

}  // namespace

bool do_streams_share_queue() {
  static const bool do_share = [] {
    const char* queues = std::getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    return queues != nullptr && std::strtol(queues, nullptr, 10) == 1;
  }();
  return do_share;
}

bool begin_timing(LaunchTiming& timing) {
  const std::optional<ContextKey> context =
      do_streams_share_queue() ? std::nullopt : current_context();
  if (!context || is_being_captured(timing.stream) || !is_of_context(timing.stream, *context)) {
    return false;
  }
  timing.context = *context;
  {
    const std::lock_guard lock(contexts_mutex);
    if (auto& spare = current_events(timing.context).spare; !spare.empty()) {
      timing.events = spare.back();
      spare.pop_back();
    }
  }
  timing.start_ns = monotonic_now_ns();
  if (timing.events.before != nullptr &&
      watch_driver.record_event(timing.events.before, timing.stream) == CUDA_SUCCESS) {
    timing.launch_start_ns = monotonic_now_ns();
  }
  return true;
}

void end_timing(LaunchTiming& timing, bool was_launched) {
  timing.record.launch_ns = monotonic_now_ns() - timing.launch_start_ns;
  const bool is_timed =
      was_launched && timing.launch_start_ns != 0 &&
      watch_driver.record_event(timing.events.after, timing.stream) == CUDA_SUCCESS;
  timing.record.recording_ns = monotonic_now_ns() - timing.start_ns;
  leave_reading_gate();
  if (was_launched) {
    tend_between_calls(timing.context, &timing);
  }
  const std::lock_guard lock(contexts_mutex);
  ContextEvents& events = current_events(timing.context);
  if (is_timed) {
    const void* thread = timing.stream == CU_STREAM_PER_THREAD ? &this_thread : nullptr;
    events.pending.push_back({timing.events, {timing.stream, thread}, timing.record});
    has_pending = true;
  } else if (timing.events.before != nullptr) {
    events.spare.push_back(timing.events);
  }
}

void collect_timings() {
  if (!has_pending.load(std::memory_order_relaxed) || monotonic_now_ns() < next_collect_ns) {
    return;
  }
  next_collect_ns = monotonic_now_ns() + kCollectPeriodNs;
  if (const std::optional<ContextKey> context = current_context()) {
    tend_between_calls(*context, nullptr);
  }
}

void forget_context(const void* plain_or_green) {
  forget_if([&](ContextKey context, const ContextEvents& events) {
    return context.handle == plain_or_green || events.green == plain_or_green;
  });
}

void forget_contexts_of(CUdevice device) {
  forget_if([&](ContextKey, const ContextEvents& events) { return events.device == device; });
}

}  // namespace warpglass
