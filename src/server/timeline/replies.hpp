// The timeline's parts as JSON. web/src/api/timeline.ts has the shapes.
#pragma once

#include "render/json.hpp"
#include "server/timeline/queries.hpp"

namespace warpglass {

Json to_json(const EventName& name);
// With the event's address, "track.lane.index", its times and its name.
Json to_json(const EventRef& event);

struct LaneRef {
  TrackRef track;
  size_t lane;  // Zero for a curve.
};

// What to draw of these lanes. With `exact`, every event, each with its id.
std::string picture_json(std::span<const LaneRef> lanes, const Viewport& viewport,
                         NameSearch& search, bool exact = false);

}  // namespace warpglass
