#include "ui/server/derived_links.hpp"

namespace warpglass {
namespace {

std::optional<EventRef> behind_path(ViewedReport& viewed, const EventRef& piece) {
  const std::string& kind = piece.name().category;
  const bool on_host = kind == name_of(PathSegment::kCall) || kind == name_of(PathSegment::kHost);
  const int64_t id = piece.event().id;
  return id > 0 ? viewed.find_event({!on_host, id}) : std::nullopt;
}

std::optional<EventRef> after_gap(ViewedReport& viewed, const EventRef& gap) {
  const int64_t end_ns = gap.event().end_ns;
  for (const TrackRef& stream : viewed.recorded_tracks()) {
    if (stream.track->listing != Track::Listing::kGpuWork ||
        stream.track->parent != gap.track.track->parent) {
      continue;
    }
    for (size_t lane = 0; lane < stream.track->lanes.size(); ++lane) {
      if (const auto [first, last] = stream.track->lanes[lane].touching(end_ns, end_ns);
          first < last) {
        return EventRef{stream, lane, first};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<DerivedLink> derived_link(ViewedReport& viewed, const EventRef& derived) {
  const bool is_gap = derived.name().kind == EventKind::kIdle;
  if (!is_gap && derived.name().kind != EventKind::kCritical) {
    return std::nullopt;
  }
  const auto recorded = is_gap ? after_gap(viewed, derived) : behind_path(viewed, derived);
  return recorded ? std::optional(DerivedLink{*recorded, is_gap ? "gap-end" : "path"})
                  : std::nullopt;
}

}  // namespace warpglass
