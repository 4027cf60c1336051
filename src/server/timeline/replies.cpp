#include "server/timeline/replies.hpp"

#include <charconv>
#include <cmath>
#include <future>
#include <unordered_map>

#include "base/error.hpp"

namespace warpglass {
namespace {

// Neighbouring cells of one name are sent as one slice while their fill differs by less than this.
constexpr double kInvisibleFillStep = 0.06;

// A picture has tens of thousands of numbers, which are written without building a tree.
template <class... Numbers>
void append_numbers(std::string& json, Numbers... numbers) {
  std::array<char, 32 * sizeof...(numbers)> buffer;
  char* end = buffer.data();
  ((end = std::to_chars(end, end + 31, numbers).ptr, *end++ = ','), ...);
  json.append(buffer.data(), end);
}

void close(std::string& json, char bracket) {
  if (json.back() == ',') {
    json.pop_back();
  }
  json += bracket;
}

std::vector<Slice> join_alike(const Lane& lane, const std::vector<Slice>& slices, int64_t cell_ns) {
  const auto fill = [&](const Slice& slice) {
    return static_cast<double>(slice.busy_ns) / std::max(cell_ns, slice.end_ns - slice.start_ns);
  };
  std::vector<Slice> joined;
  for (const Slice& slice : slices) {
    Slice* run = joined.empty() ? nullptr : &joined.back();
    if (run && run->count > 1 && slice.count > 1 && slice.start_ns - run->end_ns < cell_ns &&
        std::abs(fill(*run) - fill(slice)) < kInvisibleFillStep &&
        lane.names()[run->shown] == lane.names()[slice.shown]) {
      run->end_ns = slice.end_ns;
      run->busy_ns += slice.busy_ns;
      run->count += slice.count;
    } else {
      joined.push_back(slice);
    }
  }
  return joined;
}

std::vector<Slice> every_event(const Lane& lane) {
  std::vector<Slice> slices;
  for (size_t index = 0; index < lane.size(); ++index) {
    const TimelineEvent event = lane[index];
    slices.push_back({event.start_ns, event.end_ns, event.end_ns - event.start_ns, 1, index});
  }
  return slices;
}

// On two threads: zoomed far out, most of the time goes into waiting for memory.
std::vector<std::vector<Slice>> slice_lanes(std::span<const LaneRef> lanes,
                                            const Viewport& viewport, NameSearch& search,
                                            bool exact) {
  std::vector<const NameMask*> matches;
  for (const auto& [track, index] : lanes) {
    const bool has_names = track.track->style != Track::Style::kCoverage;
    matches.push_back(has_names ? search.matches_in(*track.layer) : nullptr);
  }
  std::vector<std::vector<Slice>> slices(lanes.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t at = next++; at < lanes.size(); at = next++) {
      if (const auto& [track, index] = lanes[at]; index < track.track->lanes.size()) {
        const Lane& lane = track.track->lanes[index];
        slices[at] = exact
                         ? every_event(lane)
                         : join_alike(lane, lane.slices(viewport, matches[at]), viewport.cell_ns());
      }
    }
  };
  std::future<void> second = std::async(std::launch::async, work);
  work();
  second.get();
  return slices;
}

}  // namespace

Json to_json(const EventName& name) {
  return Json()
      .set("kind", name_of(name.kind))
      .set("label", name.label)
      .set("full", name.full)
      .set("category", name.category);
}

Json to_json(const EventRef& event) {
  return Json()
      .set("ref", text("{}.{}.{}", event.track.id, event.lane, event.index))
      .set("id", event.event().id)
      .set("start", event.event().start_ns)
      .set("end", event.event().end_ns)
      .set("name", to_json(event.name()));
}

std::string picture_json(std::span<const LaneRef> lanes, const Viewport& viewport,
                         NameSearch& search, bool exact) {
  const auto slices = slice_lanes(lanes, viewport, search, exact);
  Json names = Json::array();
  std::unordered_map<const EventName*, size_t> name_numbers;
  std::string json = R"({"lanes":{)";
  std::string ids = R"("ids":{)";
  for (size_t at = 0; at < lanes.size(); ++at) {
    const auto& [track, lane_index] = lanes[at];
    const std::string opening = text(R"("{}.{}":[)", track.id, lane_index);
    json += opening;
    for (const CurvePoint& point : track.track->curve.points(viewport)) {
      append_numbers(json, point.time_ns, static_cast<float>(point.mean),
                     static_cast<float>(point.peak));
    }
    if (lane_index < track.track->lanes.size()) {
      const Lane& lane = track.track->lanes[lane_index];
      const NameMask* matches = search.matches_in(*track.layer);
      int64_t previous_end_ns = 0;
      size_t previous_shown = 0;
      for (const Slice& slice : slices[at]) {
        const size_t name = lane.names()[slice.shown];
        const auto [number, is_new] =
            name_numbers.try_emplace(&track.layer->names[name], name_numbers.size());
        if (is_new) {
          names.add(to_json(*number->first).set("matches", !matches || (*matches)[name] != 0));
        }
        const int64_t length_ns = slice.end_ns - slice.start_ns;
        append_numbers(json, slice.start_ns - previous_end_ns, length_ns, length_ns - slice.busy_ns,
                       slice.count, number->second, slice.shown - previous_shown);
        previous_end_ns = slice.end_ns;
        previous_shown = slice.shown;
      }
      if (exact) {
        ids += opening;
        lane.ids().for_each(0, lane.size(), [&](size_t, int64_t id) { append_numbers(ids, id); });
        close(ids, ']');
        ids += ',';
      }
    }
    close(json, ']');
    json += ',';
  }
  close(json, '}');
  close(ids, '}');
  return text(R"({},{},"names":{}}})", json, ids, names.dump());
}

}  // namespace warpglass
