#include "inject/counters/quiet_gpu.hpp"

#include <algorithm>
#include <set>
#include <thread>
#include <vector>

#include "inject/core/patience.hpp"
#include "inject/counters/vendor_calls.hpp"

namespace warpglass {
namespace {

// Long for one kernel, and short against the time-outs that kernels which wait set themselves.
constexpr int64_t kPatienceNs = 250'000'000;
// A program that waits in every step would be held in every step, so each failure shortens the next
// wait. All of them together then take about a second.
constexpr double kPatienceKept = 0.75;
constexpr double kLeastPatienceKept = 0.004;
// An event costs as much as a launch, so at length only every so many waiters get their own. They
// show that a long queue is moving.
constexpr uint64_t kLongestStride = 16;
constexpr uint64_t kWaitersPerStride = 64;
constexpr size_t kFewMarkers = 64;

constinit std::atomic<int> open_captures;
constinit std::atomic<int64_t> usual_step_ns;
constinit std::mutex quiet_turn;

// Our calls would otherwise spoil a capture that another thread has begun.
class BesideCaptures {
 public:
  BesideCaptures() { TRY_DRIVER(cuThreadExchangeStreamCaptureMode, &mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;
  ~BesideCaptures() {
    attempt([&] { TRY_DRIVER(cuThreadExchangeStreamCaptureMode, &mode_); });
  }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

struct Stream {
  CUcontext context;
  CUstream handle;
  std::thread::id thread;  // Only for the handle that stands for another stream in each thread.

  auto operator<=>(const Stream&) const = default;
};

// An event behind work that may be waiting.
struct Marker {
  Stream stream;
  CUevent event;
  bool was_waited_for = false;
};

// A thread that blocks in a copy holds locks that the calls on events need. So those are made only
// while no other thread is in such a call, but for recording one again behind one's own launch.
class Waiters {
 public:
  void note(CUcontext context, CUstream handle) {
    const std::lock_guard lock(mutex_);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (has_lost_track_ ||
        (open_captures > 0 && (TRY_DRIVER(cuStreamIsCapturing, handle, &status) != CUDA_SUCCESS ||
                               status != CU_STREAM_CAPTURE_STATUS_NONE))) {
      return;
    }
    const bool is_own = handle == CU_STREAM_PER_THREAD;
    const Stream stream{context, handle, is_own ? std::this_thread::get_id() : std::thread::id()};
    unmarked_.insert(stream);
    const uint64_t stride =
        patience_kept_ < 1 ? 1 : std::min(1 + noted_ / kWaitersPerStride, kLongestStride);
    // Later, the stream may have joined a capture, or be another thread's.
    const bool cannot_wait = open_captures > 0 || is_own;
    if ((++noted_ % stride == 0 || cannot_wait) && !mark_streams(0) && cannot_wait &&
        !move_marker(stream)) {
      has_lost_track_ |= !mark_streams(kPatienceNs);
    }
  }

  void mark(int captures_begun) {
    const std::lock_guard lock(mutex_);
    open_captures += captures_begun;
    has_lost_track_ = has_lost_track_ || !mark_streams(kPatienceNs);
  }

  void forget(CUcontext context) {
    const std::lock_guard lock(mutex_);
    std::erase_if(unmarked_, [&](const Stream& stream) { return stream.context == context; });
    std::erase_if(markers_, [&](const Marker& marker) { return marker.stream.context == context; });
  }

  // Each marker gets the whole patience. Work that we launched ourselves has a patience of its own.
  bool wait(std::optional<double> own_ns) {
    std::unique_lock lock(mutex_);
    const auto patience_ns = static_cast<int64_t>(
        own_ns ? kPatienceNs + 2 * *own_ns : (kPatienceNs + 2 * usual_step_ns) * patience_kept_);
    if (has_lost_track_) {
      return false;
    }
    if (!mark_streams(is_stuck() ? 0 : patience_ns)) {
      return give_up();
    }
    // Other threads may add more all the while.
    for (size_t left = markers_.size(); left > 0 && !markers_.empty(); --left) {
      const uint64_t retired = retired_;
      const int64_t deadline_ns = monotonic_now_ns() + (is_stuck() ? 0 : patience_ns);
      lock.unlock();
      const bool is_done = wait_until(deadline_ns - monotonic_now_ns(), [&] {
        const std::lock_guard looking(mutex_);
        if (retired_ == retired) {
          retire_oldest(deadline_ns - monotonic_now_ns());
        }
        return markers_.empty() || retired_ != retired;
      });
      lock.lock();
      if (!is_done) {
        return give_up();
      }
    }
    return !has_lost_track_;
  }

  // Behind the shut gate, where no more can come: true only once none is left.
  bool drain(std::optional<double> own_ns) {
    if (!wait(own_ns)) {
      return false;
    }
    const std::lock_guard lock(mutex_);
    return markers_.empty() && unmarked_.empty();
  }

 private:
  bool is_stuck() const { return !markers_.empty() && markers_.front().was_waited_for; }

  bool give_up() {
    patience_kept_ =
        std::max(patience_kept_ * (is_stuck() ? 1 : kPatienceKept), kLeastPatienceKept);
    std::ranges::for_each(markers_, [](Marker& marker) { marker.was_waited_for = true; });
    return false;
  }

  static bool retire(const Marker& marker) {
    return TRY_DRIVER(cuEventQuery, marker.event) != CUDA_ERROR_NOT_READY &&
           (TRY_DRIVER(cuEventDestroy, marker.event), true);
  }

  void retire_oldest(int64_t patience_ns) {
    const ShutGate gate;
    if (markers_.empty() || !wait_until(patience_ns, is_no_call_open)) {
      return;
    }
    if (const BesideCaptures beside; retire(markers_.front())) {
      markers_.erase(markers_.begin());
      ++retired_;
    }
  }

  // Puts the stream's last marker behind what the calling thread has just enqueued there.
  bool move_marker(const Stream& stream) {
    const auto last =
        std::ranges::find(markers_.rbegin(), markers_.rend(), stream, &Marker::stream);
    const BesideCaptures beside;
    return last != markers_.rend() &&
           TRY_DRIVER(cuEventRecord, last->event, stream.handle) == CUDA_SUCCESS &&
           unmarked_.erase(stream) > 0;
  }

  // False if other threads' calls did not end in time.
  bool mark_streams(int64_t patience_ns) {
    if (unmarked_.empty()) {
      return true;
    }
    const ShutGate gate;
    if (!wait_until(patience_ns, is_no_call_open)) {
      return false;
    }
    const BesideCaptures beside;
    for (const Stream& stream : std::exchange(unmarked_, {})) {
      has_lost_track_ |= !attempt([&] {
        DRIVER(cuCtxPushCurrent, stream.context);
        CUevent event = nullptr;
        const bool is_recorded =
            TRY_DRIVER(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
            TRY_DRIVER(cuEventRecord, event, stream.handle) == CUDA_SUCCESS;
        CUcontext popped = nullptr;
        DRIVER(cuCtxPopCurrent, &popped);
        if (!is_recorded) {
          throw Refusal{};
        }
        markers_.push_back({stream, event});
      });
    }
    if (markers_.size() >= tidy_at_) {
      retired_ += std::erase_if(markers_, retire);
      tidy_at_ = std::max(kFewMarkers, 2 * markers_.size());
    }
    return true;
  }

  std::mutex mutex_;
  std::set<Stream> unmarked_;
  std::vector<Marker> markers_;  // The oldest first.
  size_t tidy_at_ = kFewMarkers;
  uint64_t noted_ = 0;
  uint64_t retired_ = 0;
  double patience_kept_ = 1;
  bool has_lost_track_ = false;  // Of some waiter, so that no wait is safe any more.
};

Waiters& waiters() {
  static Waiters& all = *new Waiters;
  return all;
}

}  // namespace

void note_possible_waiter(CUcontext context, CUstream stream) {
  note_call_returned();
  waiters().note(context, stream);
}

void note_capture_begun() { waiters().mark(1); }

void note_capture_ended() { --open_captures; }

bool is_capturing() { return open_captures > 0; }

void note_stream_ending() { waiters().mark(0); }

void note_context_ending(CUcontext context) { waiters().forget(context); }

void allow_for_steps_of(int64_t step_ns) { usual_step_ns = step_ns; }

// A waiter may need another thread's launch, so those are let through until it has had its time.
QuietGpu::QuietGpu() {
  attempt([&] {
    if (is_capturing() || !waiters().wait(std::nullopt)) {
      return;
    }
    turn_ = std::unique_lock(quiet_turn);
    gate_.emplace();
    is_quiet_ =
        wait_until(kPatienceNs, is_gate_empty) && !is_capturing() && waiters().drain(std::nullopt);
    // A failure is the program's own to meet, and leaves nothing running.
    if (is_quiet_) {
      TRY_DRIVER(cuCtxSynchronize);
    }
  });
}

bool QuietGpu::wait_again(std::optional<double> expected_ns) {
  is_quiet_ = is_quiet_ && waiters().drain(expected_ns);
  if (is_quiet_) {
    TRY_DRIVER(cuCtxSynchronize);
  }
  return is_quiet_;
}

}  // namespace warpglass
