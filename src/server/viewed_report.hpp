// A report that is being looked at, and all that has been worked out from it. Each part is made on
// first use and then kept. Any thread may call anything.
#pragma once

#include "analysis/kernel/measured_kernel.hpp"
#include "analysis/timeline/analyze.hpp"
#include "server/lazy.hpp"
#include "server/timeline/queries.hpp"

namespace warpglass {

// Analysis takes about 200 bytes an event, so a larger report is analysed only on request.
constexpr int64_t kMostEventsAnalysedUnasked = 20'000'000;

class ViewedReport {
 public:
  ViewedReport(std::unique_ptr<Report> report, std::string range);

  // For a quick look-up, on the connection that all share.
  template <class Read>
  auto look_up(Read read) {
    const std::lock_guard lock(mutex_);
    return read(*report_);
  }

  // For slow work, which then holds up no look-up, and whose cached blocks go when it is done.
  Report connect() const { return Report(report_->path()); }

  // Calls, ranges and GPU operations.
  int64_t event_count() const { return event_count_; }

  const std::string& range() const { return range_; }
  bool may_analyse() const { return event_count_ <= kMostEventsAnalysedUnasked || analysis_asked_; }
  void ask_for_analysis() { analysis_asked_ = true; }
  // Fails unless may_analyse().
  void require_leave_to_analyse() const;
  const ExplorableAnalysis& analysis();
  bool is_analysed() const { return analysis_.is_ready(); }

  const std::vector<TrackRef>& recorded_tracks() { return recorded_tracks_.get(); }
  const std::vector<TrackRef>& derived_tracks() { return derived_tracks_.get(); }
  // Throws UsageError for an id that neither layer has.
  TrackRef track(size_t id);

  std::optional<EventRef> find_event(EventId event);

  const std::vector<MeasuredKernel>& measured_kernels() { return measured_kernels_.get(); }
  // Throws UsageError for a launch that was not measured.
  const MeasuredKernel& measured_kernel(int64_t id);

 private:
  std::mutex mutex_;
  std::unique_ptr<Report> report_;
  std::string range_;
  int64_t event_count_;
  std::atomic<bool> analysis_asked_ = false;
  Lazy<ExplorableAnalysis> analysis_;
  Lazy<Layer> recorded_;
  Lazy<Layer> derived_;
  Lazy<std::vector<TrackRef>> recorded_tracks_;
  Lazy<std::vector<TrackRef>> derived_tracks_;
  Lazy<std::vector<MeasuredKernel>> measured_kernels_;
};

}  // namespace warpglass
