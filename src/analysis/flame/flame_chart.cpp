#include "analysis/flame/flame_chart.hpp"

#include <algorithm>
#include <unordered_map>

#include "analysis/flame/flame_sql.hpp"
#include "base/error.hpp"
#include "report/store/rows.hpp"

namespace warpglass {
namespace {

// In each of this many cells of time, an owner's longest event stands for the others.
constexpr int64_t kCells = 2000;
constexpr size_t kMostOwners = 32;
constexpr size_t kDeepest = 200;

// Each gives an owner, start_ns, end_ns, a path's id and the name of a last frame.
std::string events_sql(FlameKind kind) {
  const std::string thread = "concat(coalesce(nullif(t.name, ''), 'Thread'), ' ', t.tid) AS owner";
  if (kind == FlameKind::kCpu) {
    return text(
        "SELECT {}, time_ns - weight_ns AS start_ns, time_ns AS end_ns, stack_id AS path, "
        "  '' AS leaf FROM cpu_samples s JOIN threads t ON t.id = s.thread_id "
        "WHERE t.run_id IN (SELECT id FROM timed_runs)",
        thread);
  }
  if (kind == FlameKind::kWaiting) {
    return text(
        "SELECT {}, start_ns, end_ns, stack_id AS path, c.name AS leaf "
        "FROM {} c JOIN threads t ON t.id = c.thread_id",
        thread, kOutermostWaits);
  }
  return text(
      "SELECT concat('GPU ', device, ' · Stream ', stream) AS owner, o.start_ns, end_ns, "
      "  c.{} AS path, o.name AS leaf "
      "FROM {} o LEFT JOIN stored.api_calls c ON c.id = o.api_call_id",
      kind == FlameKind::kGpuStacks ? "stack_id" : "scope_id", kShortNamedGpuOps);
}

// Frames of one key that follow each other are drawn as one.
struct Frame {
  std::string key;
  std::string name;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

std::unordered_map<int64_t, std::vector<Frame>> read_paths(const Report& report, FlameKind kind,
                                                           const Table& events) {
  const std::string sql =
      kind == FlameKind::kGpuRanges
          ? "SELECT scope_id AS path, r.id::VARCHAR, r.name, distance AS depth "
            "FROM scope_ranges JOIN ranges r ON r.id = range_id"
          : "SELECT stack_id AS path, function, function, depth FROM stack_frames";
  std::unordered_map<int64_t, std::vector<Frame>> paths;
  const auto keep_frame = [&](const Batch& batch, size_t row) {
    if (auto& path = paths[batch.integer(row, 0)]; path.size() < kDeepest) {
      path.push_back({std::string(batch.text(row, 1)), std::string(batch.text(row, 2))});
    }
  };
  for_each_row(report,
               text("FROM ({}) WHERE path IN {} ORDER BY path, depth DESC", sql, kWantedIds),
               keep_frame, {id_list(events, 3)});
  return paths;
}

}  // namespace

std::vector<ChartFrame> build_flame_chart(const Report& report, FlameKind kind, int64_t start_ns,
                                          int64_t end_ns) {
  const std::string in_window =
      text("FROM ({}) WHERE end_ns > {} AND start_ns < {}", events_sql(kind), start_ns, end_ns);
  const int64_t cell_ns =
      1 + as_integer(report.scalar("SELECT max(end_ns) - min(start_ns) " + in_window)) / kCells;
  const Table events = report.query(
      text("WITH cells AS (SELECT owner, min(start_ns) AS first_ns, max(end_ns) AS last_ns, "
           "  arg_max({{'path': path, 'leaf': leaf}}, end_ns - start_ns) AS longest "
           "  {} GROUP BY owner, start_ns // {}), "
           "busiest AS (SELECT owner, count(*) AS size FROM cells GROUP BY owner "
           "  ORDER BY size DESC, owner LIMIT {}) "
           "SELECT owner, first_ns, last_ns, longest.path, longest.leaf FROM cells "
           "JOIN busiest USING (owner) ORDER BY size DESC, owner, first_ns",
           in_window, cell_ns, kMostOwners));
  auto paths = read_paths(report, kind, events);

  std::vector<ChartFrame> frames;
  std::vector<Frame> open;
  size_t top_row = 0;
  size_t next_top_row = 0;
  const auto close_from = [&](size_t depth) {
    for (; open.size() > depth; open.pop_back()) {
      frames.push_back({open.back().name, open.front().name, top_row + open.size() - 1,
                        open.back().start_ns, open.back().end_ns});
    }
  };
  for (const Row& event : events.rows) {
    const int64_t last_ns = as_integer(event[2]);
    int64_t first_ns = as_integer(event[1]);
    std::vector<Frame> path = {{as_text(event[0]), as_text(event[0])}};
    std::ranges::copy(paths[as_integer(event[3])], std::back_inserter(path));
    if (!as_text(event[4]).empty()) {
      path.push_back({as_text(event[4]), as_text(event[4])});
    }
    size_t shared =
        std::ranges::mismatch(open, path, {}, &Frame::key, &Frame::key).in1 - open.begin();
    // A pause longer than the event ends its callers. A range is known to have lasted through it.
    if (shared > 0 && first_ns - open.back().end_ns > std::max(cell_ns, last_ns - first_ns)) {
      shared = std::min(shared, kind == FlameKind::kGpuRanges ? path.size() - 1 : 1);
    }
    first_ns = shared > 0 ? std::min(std::max(open.back().end_ns, first_ns), last_ns) : first_ns;
    close_from(shared);
    top_row = shared == 0 ? next_top_row : top_row;
    next_top_row = std::max(next_top_row, top_row + path.size() + 1);
    for (size_t depth = 0; depth < path.size(); ++depth) {
      if (depth >= shared) {
        open.push_back({path[depth].key, path[depth].name, first_ns});
      }
      open[depth].end_ns = std::max(open[depth].end_ns, last_ns);
    }
  }
  close_from(0);
  return frames;
}

}  // namespace warpglass
