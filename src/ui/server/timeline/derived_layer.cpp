#include "ui/server/timeline/derived_layer.hpp"

#include "base/error.hpp"
#include "base/kernel_names.hpp"
#include "ui/server/timeline/layer_loader.hpp"

namespace warpglass {
namespace {

constexpr int64_t kCriticalPathOrder = -1;
constexpr int64_t kIdleOrder = 12;
constexpr int64_t kProjectedOrder = 20;

void add_projected_ranges(LayerLoader& loader) {
  loader.load_events(
      // Of two ranges that hold the same work, the outer one goes on top.
      "SELECT g.start_ns, g.duration_ns, range_id, device, name FROM gpu_ranges g "
      "LEFT JOIN stored.ranges r ON r.id = range_id "
      "ORDER BY 1, 2 DESC, r.duration_ns DESC, captured_range_id",
      [](std::string name) { return EventName{EventKind::kProjectedRange, std::move(name)}; },
      [&](int64_t device, const std::string&) {
        return &loader.event_track(
            text("gpu/{}/ranges", device),
            {text("gpu/{}", device), "NVTX on the GPU", Track::Style::kEvents, kProjectedOrder,
             Track::Listing::kNone, text("GPU {}", device)});
      });
}

void add_idle_gaps(LayerLoader& loader, const Analysis& analysis) {
  std::map<std::pair<Cause, int32_t>, uint32_t> names;
  std::map<int16_t, Track*> tracks;
  for (const IdleGap& gap : analysis.gaps) {
    const auto [name, is_new] = names.try_emplace({gap.cause, gap.detail});
    if (is_new) {
      const std::string& detail = analysis.names[gap.detail];
      name->second = loader.layer.add_name(
          {EventKind::kIdle,
           text("{}{}{}", describe(gap.cause), detail.empty() ? "" : ": ", detail), "",
           std::string(name_of(gap.cause))});
    }
    Track*& track = tracks[gap.device];
    if (track == nullptr) {
      track =
          &loader.event_track(text("gpu/{}/idle", gap.device),
                              {text("gpu/{}", gap.device), "Idle, by cause", Track::Style::kEvents,
                               kIdleOrder, Track::Listing::kNone, text("GPU {}", gap.device)});
      track->shows_shares = true;
    }
    track->lanes.front().push({gap.time.start_ns, gap.time.end_ns, -1, name->second});
  }
}

void add_critical_path(LayerLoader& loader, const Analysis& analysis) {
  std::map<std::pair<PathSegment::Kind, int32_t>, uint32_t> names;
  Track& track = loader.event_track(
      "critical-path", {"", "Critical path", Track::Style::kEvents, kCriticalPathOrder});
  track.shows_shares = true;
  for (const PathSegment& segment : analysis.critical_path) {
    const auto [name, is_new] = names.try_emplace({segment.kind, segment.name});
    if (is_new) {
      const std::string& full = analysis.names[segment.name];
      const std::string kind(name_of(segment.kind));
      const std::string label = full.empty()
                                    ? (segment.kind == PathSegment::kHost ? "host code" : kind)
                                : segment.kind == PathSegment::kKernel ? short_kernel_name(full)
                                                                       : full;
      name->second =
          loader.layer.add_name({EventKind::kCritical, label, full == label ? "" : full, kind});
    }
    if (segment.time.length() > 0) {
      track.lanes.front().push(
          {segment.time.start_ns, segment.time.end_ns, segment.id, name->second});
    }
  }
}

}  // namespace

Layer load_derived_layer(const Database& report, const Analysis& analysis, bool projects_ranges) {
  LayerLoader loader(report);
  if (projects_ranges) {
    add_projected_ranges(loader);
  }
  add_idle_gaps(loader, analysis);
  add_critical_path(loader, analysis);
  loader.layer.arrange();
  return std::move(loader.layer);
}

}  // namespace warpglass
