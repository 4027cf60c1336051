// The timeline's parts as JSON. web/src/api/timeline.ts has the shapes.
#pragma once

#include "ui/server/timeline/queries.hpp"
#include "ui/text/json.hpp"

namespace warpglass {

Json to_json(const EventName& name);
// "track.lane.index"
std::string address_of(const EventRef& event);
// With the event's address, its times and its name.
Json to_json(const EventRef& event);

struct LaneRef {
  TrackRef track;
  size_t lane;  // Zero for a curve.
};

enum class PictureDetail {
  kForScreen,   // The times of merged events are rounded to what can be seen.
  kMerged,      // They are exact, for adding up.
  kEveryEvent,  // None is merged, and each has its id.
};

// What to draw of these lanes.
std::string picture_json(std::span<const LaneRef> lanes, const Viewport& viewport,
                         NameSearch& search, PictureDetail detail);

}  // namespace warpglass
