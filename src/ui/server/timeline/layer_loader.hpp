// Fills a layer from queries. The large tables are read without joins, which is several times
// faster than through the public views, and their names are looked up here.
#pragma once

#include <unordered_map>

#include "ui/server/timeline/layer.hpp"

namespace warpglass {

// A map from a table's ids, which are small in every report that Warpglass writes.
template <class T>
class ValuesById {
 public:
  T& operator[](int64_t id) {
    if (static_cast<uint64_t>(id) >= kDenseIds) {
      return sparse_[id];
    }
    if (static_cast<size_t>(id) >= dense_.size()) {
      dense_.resize(id + 1);
    }
    return dense_[id];
  }

 private:
  static constexpr uint64_t kDenseIds = 1 << 22;

  std::vector<T> dense_;
  std::unordered_map<int64_t, T> sparse_;
};

// A name, and which of its owner's tracks the events of that name go to.
struct NameSlot {
  uint32_t name = 0;  // Name 0 of a layer is "unknown".
  uint32_t group = 0;
};

struct LoadedNames {
  ValuesById<NameSlot> by_id;
  std::vector<std::string> groups{""};
};

class LayerLoader {
 public:
  // Gives the track for an owner (a thread, stream or device) and a group, or null for none.
  using TrackOf = std::function<Track*(int64_t owner, const std::string& group)>;

  LayerLoader(const Database& report, Layer& layer);

  // `sql` gives id, label, full name, category and group.
  LoadedNames load_names(EventKind kind, const std::string& sql);

  // `sql` gives start, duration, id, owner and the name: its id in `names`...
  void load_events(const std::string& sql, LoadedNames& names, const TrackOf& track_of);
  // ...or its text, for which `describe` is asked once.
  void load_events(const std::string& sql, const std::function<EventName(std::string)>& describe,
                   const TrackOf& track_of);

  Layer& layer;

 private:
  template <class NameOf>
  void scan_events(const std::string& sql, const std::vector<std::string>& groups, NameOf name_of,
                   const TrackOf& track_of);

  const Database& report_;
  int64_t run_end_ns_;
};

}  // namespace warpglass
