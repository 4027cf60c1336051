#include "server/viewed_report.hpp"

#include "base/error.hpp"
#include "server/timeline/derived_layer.hpp"

namespace warpglass {
namespace {

std::vector<TrackRef> number_tracks(const Layer& layer, size_t first_id) {
  std::vector<TrackRef> tracks;
  tracks.reserve(layer.tracks.size());
  for (const auto& [key, track] : layer.tracks) {
    tracks.push_back({first_id + tracks.size(), &layer, &track, key});
  }
  return tracks;
}

}  // namespace

ViewedReport::ViewedReport(std::unique_ptr<Report> report, std::string range)
    : report_(std::move(report)),
      range_(std::move(range)),
      event_count_(as_integer(report_->scalar(
          "SELECT (SELECT count(*) FROM stored.api_calls) + (SELECT count(*) FROM stored.ranges) "
          "+ (SELECT count(*) FROM stored.kernels) + (SELECT count(*) FROM stored.memory_ops) "
          "+ (SELECT count(*) FROM stored.graph_launches)"))),
      analysis_([this] {
        return ExplorableAnalysis(connect(), {.range = range_, .keeps_events = true});
      }),
      recorded_([this] { return load_recorded_layer(connect()); }),
      derived_([this] {
        const Analysis& results = analysis().analysis();
        return load_derived_layer(connect(), results);
      }),
      recorded_tracks_([this] { return number_tracks(recorded_.get(), 0); }),
      derived_tracks_([this] { return number_tracks(derived_.get(), recorded_tracks().size()); }),
      measured_kernels_([this] { return look_up(read_measured_kernels); }) {}

void ViewedReport::require_leave_to_analyse() const {
  if (!may_analyse()) {
    fail("A report of over {} million events is analysed only when you ask, on the Overview.",
         kMostEventsAnalysedUnasked / 1'000'000);
  }
}

const ExplorableAnalysis& ViewedReport::analysis() {
  require_leave_to_analyse();
  // The index comes first, so that the two do not share the cores while the user waits for it.
  recorded_.get();
  return analysis_.get();
}

std::optional<EventRef> ViewedReport::find_event(EventId event) {
  return warpglass::find_event(recorded_tracks(),
                               event.is_gpu ? Track::Listing::kGpuWork : Track::Listing::kCalls,
                               event.id);
}

TrackRef ViewedReport::track(size_t id) {
  const size_t recorded = recorded_tracks().size();
  if (id < recorded) {
    return recorded_tracks()[id];
  }
  if (id - recorded >= derived_tracks().size()) {
    fail<UsageError>("this report has no track {}.", id);
  }
  return derived_tracks()[id - recorded];
}

const MeasuredKernel& ViewedReport::measured_kernel(int64_t id) {
  const auto found = std::ranges::find(measured_kernels(), id, &MeasuredKernel::id);
  if (found == measured_kernels().end()) {
    fail<UsageError>("launch {} has no counters in this report. `warpglass kernels` records them.",
                     id);
  }
  return *found;
}

}  // namespace warpglass
