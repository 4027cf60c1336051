#include "analysis/flame/flame_tree.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <unordered_map>

#include "analysis/flame/flame_sql.hpp"
#include "base/error.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

using Type = FlameNode::Type;

// Deeper paths are cut, which bounds the recursion of everything that walks a tree.
constexpr size_t kDeepestPath = 1000;

// Each query gives: a thread's name, a stack, a scope, a graph node, a call's name, a GPU
// operation's name and their time. $1 and $2 are the window, $3 the thread and $4 the process.
constexpr std::string_view kCpuSql = R"(
  SELECT coalesce(t.name, 'thread'), s.stack_id, 0, 0, '', '', sum(s.weight_ns)::BIGINT
  FROM cpu_samples s JOIN threads t ON t.id = s.thread_id
  WHERE s.time_ns >= $1 AND s.time_ns < $2 AND $3 IN (0, t.id) AND $4 IN (0, t.process_id)
    AND t.run_id IN (SELECT id FROM timed_runs)
  GROUP BY ALL)";

constexpr std::string_view kWaitingSql = R"(
  SELECT coalesce(t.name, 'thread'), c.stack_id, 0, 0, c.name, '',
         sum(least(c.end_ns, $2) - greatest(c.start_ns, $1))::BIGINT
  FROM {} c JOIN threads t ON t.id = c.thread_id
  WHERE c.end_ns > $1 AND c.start_ns < $2 AND $3 IN (0, t.id) AND $4 IN (0, t.process_id)
  GROUP BY ALL)";

constexpr std::string_view kGpuSql = R"(
  SELECT '', {}, CASE WHEN l.domain NOT IN ('cuda', 'driver') THEN l.name END,
         o.name,
         sum(least(o.end_ns, $2) - greatest(o.start_ns, $1))::BIGINT
  FROM {} o
  LEFT JOIN stored.api_calls c ON c.id = o.api_call_id
  LEFT JOIN api_calls l ON l.id = c.parent_id
  WHERE o.end_ns > $1 AND o.start_ns < $2 AND $3 IN (0, c.thread_id) AND $4 IN (0, o.process_id)
  GROUP BY ALL)";

struct KindFacts {
  std::string_view name;
  std::string_view title;
  std::string_view hint;
};

constexpr std::array<KindFacts, 4> kKinds = {{
    {"cpu", "CPU time", "There are no CPU samples. Record with --sample=process-tree."},
    {"waiting", "Waiting time", "No wait has a stack. Record with -t osrt."},
    {"gpu", "GPU time by launching stack",
     "No launch has a stack. Record with --cudabacktrace=all or --python-backtrace=cuda."},
    {"gpu-nvtx", "GPU time by range",
     "No GPU work was launched inside a range. Add NVTX ranges, or record with --pytorch."},
}};

std::string sql_for(FlameKind kind) {
  switch (kind) {
    case FlameKind::kCpu:
      return std::string(kCpuSql);
    case FlameKind::kWaiting:
      return text(kWaitingSql, kOutermostWaits);
    case FlameKind::kGpuStacks:
      return text(kGpuSql, "c.stack_id, 0, 0", kShortNamedGpuOps);
    case FlameKind::kGpuRanges:
      break;
  }
  return text(kGpuSql, "0, c.scope_id, o.graph_node_id", kShortNamedGpuOps);
}

// Paths by their id, outermost first. A step is a node without times or children.
class Paths {
 public:
  void read_stacks(const Report& report, bool by_line) {
    const auto read_frames = [&](const Batch& batch) {
      for (size_t row = 0; row < batch.rows(); ++row) {
        const bool is_python = batch.integer(row, 5) != 0;
        FlameNode frame{is_python ? Type::kPython : Type::kNative, std::string(batch.text(row, 1)),
                        std::string(batch.text(row, 2)), std::string(batch.text(row, 3))};
        if ((is_python || by_line) && !frame.file.empty()) {
          frame.line = batch.integer(row, 4);
          frame.name += text(" ({}:{})", Path(frame.file).filename().string(), frame.line);
        }
        frames_[batch.integer(row, 0)] = std::move(frame);
      }
    };
    report.scan("SELECT id, function, module, file, line, is_python FROM code_frames", read_frames);
    report.scan("SELECT stack_id, frame_id FROM stored.stack_frames ORDER BY stack_id, depth DESC",
                [&](const Batch& batch) {
                  for (size_t row = 0; row < batch.rows(); ++row) {
                    paths_[batch.integer(row, 0)].push_back(&frames_[batch.integer(row, 1)]);
                  }
                });
  }

  // `sql` gives a path's id and a range's name.
  void read_ranges(const Report& report, const std::string& sql) {
    report.scan(sql, [&](const Batch& batch) {
      for (size_t row = 0; row < batch.rows(); ++row) {
        const std::string name(batch.text(row, 1));
        const auto range = ranges_.try_emplace(name, FlameNode{Type::kRange, name}).first;
        paths_[batch.integer(row, 0)].push_back(&range->second);
      }
    });
  }

  bool append(int64_t id, std::vector<const FlameNode*>& path) const {
    const auto found = paths_.find(id);
    if (found != paths_.end()) {
      const size_t count = std::min(found->second.size(), kDeepestPath);
      path.insert(path.end(), found->second.begin(), found->second.begin() + count);
    }
    return found != paths_.end();
  }

 private:
  std::unordered_map<int64_t, FlameNode> frames_;
  std::unordered_map<std::string, FlameNode> ranges_;
  std::unordered_map<int64_t, std::vector<const FlameNode*>> paths_;
};

void add_path(FlameNode& root, const std::vector<const FlameNode*>& path, int64_t time_ns) {
  const auto key = [](const FlameNode& node) { return std::tie(node.name, node.module); };
  FlameNode* node = &root;
  node->total_ns += time_ns;
  for (const FlameNode* step : path) {
    auto child = std::ranges::lower_bound(node->children, key(*step), {}, key);
    if (child == node->children.end() || key(*child) != key(*step)) {
      child = node->children.insert(child, *step);
    }
    node = &*child;
    node->total_ns += time_ns;
  }
  node->self_ns += time_ns;
}

}  // namespace

std::vector<std::string> flame_kind_names() {
  std::vector<std::string> names;
  names.reserve(kKinds.size());
  for (const KindFacts& kind : kKinds) {
    names.emplace_back(kind.name);
  }
  return names;
}

std::string_view name_of(FlameKind kind) { return kKinds[static_cast<size_t>(kind)].name; }

FlameKind flame_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kKinds, name, &KindFacts::name);
  if (found == kKinds.end()) {
    fail<UsageError>("there is no flame graph '{}'. Choose from {}.", name,
                     join(flame_kind_names(), ", "));
  }
  return static_cast<FlameKind>(found - kKinds.begin());
}

FlameTree build_flame_tree(const Report& report, const FlameOptions& options) {
  Paths stacks;
  Paths scopes;
  Paths graph_nodes;
  if (options.kind == FlameKind::kGpuRanges) {
    scopes.read_ranges(report,
                       "SELECT s.scope_id, r.name FROM scope_ranges s "
                       "JOIN ranges r ON r.id = s.range_id ORDER BY s.scope_id, s.distance DESC");
    graph_nodes.read_ranges(
        report, "SELECT graph_node_id, name FROM graph_node_ranges ORDER BY 1, distance DESC");
  } else {
    stacks.read_stacks(report, options.by_line);
  }

  const KindFacts& facts = kKinds[static_cast<size_t>(options.kind)];
  FlameTree tree{options.kind, std::string(facts.title), std::string(facts.hint), {.name = "all"}};
  std::vector<const FlameNode*> path;
  const auto add_rows = [&](const Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      const FlameNode thread{Type::kThread, std::string(batch.text(row, 0))};
      const FlameNode call{Type::kCall, std::string(batch.text(row, 4))};
      const FlameNode operation{Type::kGpu, std::string(batch.text(row, 5))};
      path.clear();
      if (!thread.name.empty()) {
        path.push_back(&thread);
      }
      const bool has_stack = stacks.append(batch.integer(row, 1), path);
      const bool has_scope = scopes.append(batch.integer(row, 2), path);
      if (graph_nodes.append(batch.integer(row, 3), path) || has_stack || has_scope) {
        tree.hint.clear();
      }
      // A native stack holds the traced function already.
      if (!call.name.empty() && std::ranges::none_of(path, [&](const FlameNode* step) {
            return step->type == Type::kNative && step->name == call.name;
          })) {
        path.push_back(&call);
      }
      if (!operation.name.empty()) {
        path.push_back(&operation);
      }
      if (batch.integer(row, 6) > 0) {
        add_path(tree.root, path, batch.integer(row, 6));
      }
    }
  };
  using Limits = std::numeric_limits<int64_t>;
  report.scan(sql_for(options.kind), add_rows,
              {options.start_ns.value_or(Limits::min()), options.end_ns.value_or(Limits::max()),
               options.thread_id, options.process_id});
  return tree;
}

}  // namespace warpglass
