#include "ui/server/timeline/layer_loader.hpp"

namespace warpglass {

LayerLoader::LayerLoader(const Database& report, Layer& layer)
    : layer(layer),
      report_(report),
      run_end_ns_(as_integer(report.scalar("SELECT max(duration_ns) FROM timed_runs"))) {}

LoadedNames LayerLoader::load_names(EventKind kind, const std::string& sql) {
  LoadedNames names;
  std::map<std::string, uint32_t, std::less<>> groups{{"", 0}};
  std::map<std::array<std::string, 4>, uint32_t> known;
  report_.scan(sql, [&](const Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      const auto field = [&](size_t column) { return std::string(batch.text(row, column)); };
      const auto [group, is_new_group] = groups.try_emplace(field(4), groups.size());
      if (is_new_group) {
        names.groups.push_back(group->first);
      }
      const auto [name, is_new] = known.try_emplace({field(1), field(2), field(3), field(4)});
      if (is_new) {
        name->second =
            layer.add_name({kind, field(1), field(2) == field(1) ? "" : field(2), field(3)});
      }
      names.by_id[batch.integer(row, 0)] = {name->second, group->second};
    }
  });
  return names;
}

template <class NameOf>
void LayerLoader::scan_events(const std::string& sql, const std::vector<std::string>& groups,
                              NameOf name_of, const TrackOf& track_of) {
  ValuesById<std::vector<std::optional<Track*>>> tracks;
  report_.scan(sql, [&](const Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      const int64_t owner = batch.integer(row, 3, -1);
      const NameSlot slot = name_of(batch, row);
      auto& by_group = tracks[owner];
      by_group.resize(groups.size());
      if (!by_group[slot.group]) {
        by_group[slot.group] = track_of(owner, groups[slot.group]);
      }
      Track* track = *by_group[slot.group];
      if (track == nullptr || batch.is_null(row, 0)) {
        continue;
      }
      const int64_t start_ns = std::clamp(batch.integer(row, 0), -kLatestNs, kLatestNs);
      // What never finished lasts until the end of the run.
      const int64_t duration_ns = batch.integer(row, 1, run_end_ns_ - start_ns);
      track->lanes.front().push({start_ns,
                                 start_ns + std::clamp<int64_t>(duration_ns, 0, kLatestNs),
                                 batch.integer(row, 2, -1), slot.name});
    }
  });
}

void LayerLoader::load_events(const std::string& sql, LoadedNames& names, const TrackOf& track_of) {
  const auto name_of = [&](const Batch& batch, size_t row) {
    return names.by_id[batch.integer(row, 4, -1)];
  };
  scan_events(sql, names.groups, name_of, track_of);
}

void LayerLoader::load_events(const std::string& sql,
                              const std::function<EventName(std::string)>& describe,
                              const TrackOf& track_of) {
  std::map<std::string, uint32_t, std::less<>> known;
  const auto name_of = [&](const Batch& batch, size_t row) {
    const std::string_view name = batch.text(row, 4);
    auto found = known.find(name);
    if (found == known.end()) {
      found = known.emplace(name, layer.add_name(describe(std::string(name)))).first;
    }
    return NameSlot{found->second};
  };
  scan_events(sql, {""}, name_of, track_of);
}

}  // namespace warpglass
