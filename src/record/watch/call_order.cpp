#include "record/watch/call_order.hpp"

namespace warpglass {
namespace {

// Nothing tells of a thread's end, so past this many those between calls are forgotten.
constexpr size_t kMostThreads = 4096;
// 4 MB. Threads' records come in the order of their chunks, so half of this is far more than
// can be out of order.
constexpr size_t kMostWaitingCalls = 1 << 17;

bool is_blocking(CallCategory category, std::string_view name) {
  using enum CallCategory;
  return category == kDeviceWait || category == kStreamWait || category == kEventWait ||
         (category == kCopy && !name.ends_with("Async"));
}

}  // namespace

// Each drain turns ticks into time by a new reading of the clocks, whose error may exceed the time
// between two calls. So a thread's moments are made to rise, and its calls keep their order.
void CallOrder::enter(uint32_t tid, TextId name, int64_t ns) {
  Thread& thread = threads_[tid];
  thread.open = {tid, name, std::max(ns, thread.last_ns)};
}

void CallOrder::exit(uint32_t tid, TextId work, int64_t ns) {
  Thread& thread = threads_[tid];
  if (const auto open = std::exchange(thread.open, std::nullopt)) {
    thread.last_ns = ns = std::max(ns, open->start_ns + 1);
    thread.has_launched |= work != 0;
    const CallCategory category = texts_.category(open->name);
    ended_.push_back({.start_ns = thread.has_launched ? open->start_ns : ns,
                      .end_ns = ns,
                      .name = open->name,
                      .work = work,
                      .category = category,
                      .is_blocking = work == 0 && thread.has_launched &&
                                     is_blocking(category, texts_.name(open->name)),
                      .follows_gap = std::exchange(thread.has_gap, false)});
  }
}

void CallOrder::skip(uint32_t tid) {
  Thread& thread = threads_[tid];
  thread.open.reset();
  thread.has_gap = true;
}

void CallOrder::sort_ended() {
  if (!std::ranges::is_sorted(ended_, {}, &DriverCall::end_ns)) {
    std::ranges::stable_sort(ended_, {}, &DriverCall::end_ns);
  }
}

std::vector<DriverCall> CallOrder::take_backlog() {
  if (ended_.size() < kMostWaitingCalls) {
    return {};
  }
  sort_ended();
  return take_before(ended_[ended_.size() / 2].end_ns);
}

std::vector<DriverCall> CallOrder::take_before(int64_t ns) {
  if (threads_.size() > kMostThreads) {
    std::erase_if(threads_, [](const auto& entry) { return !entry.second.open; });
  }
  sort_ended();
  const auto later = std::ranges::lower_bound(ended_, ns, {}, &DriverCall::end_ns);
  std::vector<DriverCall> calls(ended_.begin(), later);
  ended_.erase(ended_.begin(), later);
  for (DriverCall& call : calls) {
    const bool takes_time = call.duration_ns() > 0;
    // A thread may lose its core between reading the clock and writing the record.
    call.end_ns = last_end_ns_ = std::max(call.end_ns, last_end_ns_);
    call.start_ns = takes_time ? std::max(call.start_ns, covered_ns_) : call.end_ns;
    covered_ns_ = takes_time ? call.end_ns : covered_ns_;
  }
  return calls;
}

std::optional<OpenDriverCall> CallOrder::oldest_open_call(int64_t ns) const {
  // A thread that launches tells more than one that only waits.
  std::optional<std::pair<bool, int64_t>> best;
  std::optional<OpenDriverCall> oldest;
  for (const auto& [tid, thread] : threads_) {
    if (thread.open && thread.open->start_ns > ns &&
        (!best || std::pair(!thread.has_launched, thread.open->start_ns) < *best)) {
      best = {!thread.has_launched, thread.open->start_ns};
      oldest = thread.open;
    }
  }
  return oldest;
}

bool CallOrder::is_open(const OpenDriverCall& call) const {
  const auto thread = threads_.find(call.tid);
  return thread != threads_.end() && thread->second.open &&
         thread->second.open->start_ns == call.start_ns;
}

}  // namespace warpglass
