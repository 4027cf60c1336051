#include "analysis/flame/flame_tree.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <queue>
#include <unordered_map>

#include "analysis/flame/flame_sql.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/units.hpp"
#include "base/words.hpp"
#include "report/store/rows.hpp"

namespace warpglass {
namespace {

using Type = FlameNode::Type;
// Outermost first. Of its steps, the times and children do not count.
using FramePath = std::vector<const FlameNode*>;

// Deeper paths are cut, which bounds the recursion of everything that walks a tree.
constexpr size_t kDeepestPath = 1000;
// Less time than this without a stack changes no function's share by a visible amount.
constexpr double kNotableShare = 0.01;

// Each query gives: a thread's name, a stack, a scope, a graph node, a call's name, a GPU
// operation's name and their time. $1 and $2 are the window.
constexpr std::string_view kCpuSql = R"(
  SELECT coalesce(t.name, 'thread'), s.stack_id, 0, 0, '', '', sum(s.weight_ns)::BIGINT
  FROM cpu_samples s JOIN threads t ON t.id = s.thread_id
  WHERE s.time_ns >= $1 AND s.time_ns < $2
    AND t.run_id IN (SELECT id FROM timed_runs)
  GROUP BY ALL)";

constexpr std::string_view kWaitingSql = R"(
  SELECT coalesce(t.name, 'thread'), c.stack_id, 0, 0, c.name, '',
         sum(least(c.end_ns, $2) - greatest(c.start_ns, $1))::BIGINT
  FROM {} c JOIN threads t ON t.id = c.thread_id
  WHERE c.end_ns > $1 AND c.start_ns < $2
  GROUP BY ALL)";

constexpr std::string_view kGpuSql = R"(
  SELECT '', {}, l.name, o.name,
         sum(least(o.end_ns, $2) - greatest(o.start_ns, $1))::BIGINT
  FROM {} o
  LEFT JOIN stored.api_calls c ON c.id = o.api_call_id
  LEFT JOIN (FROM api_calls WHERE domain NOT IN ('cuda', 'driver')) l ON l.id = c.parent_id {}
  WHERE o.end_ns > $1 AND o.start_ns < $2
  GROUP BY ALL)";

// Each instance of a range makes new scopes. The first with the same labels stands for them all.
// DuckDB's hash of two values is linear, so without the outer hash their order would not count.
constexpr std::string_view kFirstAlikeScope = R"(
  LEFT JOIN (
    SELECT scope_id, min(scope_id) OVER (PARTITION BY labels) AS first_id FROM (
      SELECT s.scope_id, bit_xor(hash(hash(r.label_id, s.distance))) AS labels
      FROM scope_ranges s JOIN stored.ranges r ON r.id = s.range_id GROUP BY 1)
  ) a ON a.scope_id = c.scope_id)";

struct KindFacts {
  std::string_view name;
  std::string_view title;
  std::string_view hint;
  std::string_view empty_span;
};

constexpr std::array<KindFacts, 4> kKinds = {{
    {"cpu", "CPU time", "There are no CPU samples. Record with --sample=process-tree.",
     "No CPU sample was taken in this span."},
    {"waiting", "Waiting time", "No wait has a stack. Record with -t osrt.",
     "No thread waited in this span."},
    {"gpu", "GPU time by launching stack",
     "No launch has a stack. Record with --cudabacktrace=all or --python-backtrace=cuda.",
     "No GPU work ran in this span."},
    {"gpu-nvtx", "GPU time by range",
     "No GPU work was launched inside a range. Add NVTX ranges, or record with --pytorch.",
     "No GPU work ran in this span."},
}};

std::string sql_for(FlameKind kind) {
  switch (kind) {
    case FlameKind::kCpu:
      return std::string(kCpuSql);
    case FlameKind::kWaiting:
      return text(kWaitingSql, kOutermostWaits);
    case FlameKind::kGpuStacks:
      return text(kGpuSql, "c.stack_id, 0, 0", kShortNamedGpuOps, "");
    case FlameKind::kGpuRanges:
      break;
  }
  return text(kGpuSql, "0, a.first_id, o.graph_node_id", kShortNamedGpuOps, kFirstAlikeScope);
}

// Paths by their id.
class Paths {
 public:
  void read_stacks(const Report& report, const std::string& ids, bool by_line) {
    const auto read_frame = [&](const Batch& batch, size_t row) {
      const bool is_python = batch.integer(row, 5) != 0;
      FlameNode frame{is_python ? Type::kPython : Type::kNative, std::string(batch.text(row, 1)),
                      std::string(batch.text(row, 2)), std::string(batch.text(row, 3))};
      // Python's names need their file: every module of a model has a `forward`.
      if ((is_python || by_line) && !frame.file.empty()) {
        frame.line = by_line ? batch.integer(row, 4) : 0;
        frame.name += text(" ({}{})", Path(frame.file).filename().string(),
                           by_line ? text(":{}", frame.line) : "");
      }
      frames_[batch.integer(row, 0)] = std::move(frame);
    };
    for_each_row(report, "SELECT id, function, module, file, line, is_python FROM code_frames",
                 read_frame);
    for_each_row(report,
                 text("SELECT stack_id, frame_id FROM stored.stack_frames WHERE stack_id IN {} "
                      "ORDER BY stack_id, depth DESC",
                      kWantedIds),
                 [&](const Batch& batch, size_t row) {
                   paths_[batch.integer(row, 0)].push_back(&frames_[batch.integer(row, 1)]);
                 },
                 {ids});
  }

  // `sql` gives a path's id, a range's name and its distance.
  void read_ranges(const Report& report, const std::string& ids, std::string_view sql) {
    const auto read_range = [&](const Batch& batch, size_t row) {
      const std::string name(batch.text(row, 1));
      const auto range = ranges_.try_emplace(name, FlameNode{Type::kRange, name}).first;
      paths_[batch.integer(row, 0)].push_back(&range->second);
    };
    for_each_row(report,
                 text("SELECT id, name FROM ({}) t(id, name, distance) WHERE id IN {} ORDER BY id, "
                      "distance DESC",
                      sql, kWantedIds),
                 read_range, {ids});
  }

  bool append(int64_t id, FramePath& path) const {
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
  std::unordered_map<int64_t, FramePath> paths_;
};

struct TimedPath {
  FramePath path;
  int64_t time_ns = 0;
  bool has_stack = false;
};

auto key_of(const FlameNode* node) { return std::tie(node->name, node->module); }

// Puts the launches that lack a stack under one frame, and says how much time that is.
std::string gather_stackless(std::vector<TimedPath>& paths) {
  static const FlameNode kNoStack{Type::kThread, "[no stack]"};
  int64_t stackless_ns = 0;
  for (TimedPath& each : paths) {
    if (!each.has_stack) {
      each.path.insert(each.path.begin(), &kNoStack);
      stackless_ns += each.time_ns;
    }
  }
  const int64_t total_ns = sum_of(paths, &TimedPath::time_ns);
  if (stackless_ns <= kNotableShare * total_ns) {
    return {};
  }
  return text(
      "{} of this time was launched by calls with no recorded stack, so it counts towards no "
      "function. It is under [no stack].",
      format_share(stackless_ns, total_ns));
}

// The widest frame gets its children first, so that a graph which is cut to `most_frames` does not
// pay for the narrow ones, which are nearly all.
void add_paths(FlameNode& root, std::vector<TimedPath> paths, size_t most_frames = SIZE_MAX) {
  const auto step_order = [](const FlameNode* a, const FlameNode* b) {
    return a != b && key_of(a) < key_of(b);
  };
  std::ranges::stable_sort(paths, [&](const TimedPath& a, const TimedPath& b) {
    return std::ranges::lexicographical_compare(a.path, b.path, step_order);
  });
  struct Unopened {
    FlameNode* node = nullptr;
    std::span<const TimedPath> paths;  // Those that lead through it.
    size_t depth = 0;

    bool operator<(const Unopened& other) const { return node->total_ns < other.node->total_ns; }
  };
  root.total_ns = sum_of(paths, &TimedPath::time_ns);
  std::priority_queue<Unopened> unopened;
  unopened.push({&root, paths});
  for (size_t opened = 0; opened < most_frames && !unopened.empty(); ++opened) {
    const auto [node, through, depth] = unopened.top();
    unopened.pop();
    std::vector<std::span<const TimedPath>> branches;
    for (const TimedPath& each : through) {
      if (each.path.size() == depth) {
        node->self_ns += each.time_ns;
        continue;
      }
      const FlameNode* step = each.path[depth];
      if (branches.empty() || step_order(branches.back().front().path[depth], step)) {
        node->children.push_back({step->type, step->name, step->module, step->file, step->line});
        branches.emplace_back(&each, 0);
      }
      node->children.back().total_ns += each.time_ns;
      branches.back() = {branches.back().data(), &each + 1};
    }
    for (size_t child = 0; child < branches.size(); ++child) {
      unopened.push({&node->children[child], branches[child], depth + 1});
    }
  }
}

// `path` leads to `node`.
void add_reversed_paths(const FlameNode& node, FramePath& path, std::vector<TimedPath>& paths) {
  if (node.self_ns > 0) {
    paths.push_back({{path.rbegin(), path.rend()}, node.self_ns});
  }
  for (const FlameNode& child : node.children) {
    path.push_back(&child);
    add_reversed_paths(child, path, paths);
    path.pop_back();
  }
}

}  // namespace

std::vector<std::string> flame_kind_names() {
  return vector_of(kKinds, [](const KindFacts& kind) { return std::string(kind.name); });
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
  using Limits = std::numeric_limits<int64_t>;
  const Table times = report.query(sql_for(options.kind), {options.start_ns.value_or(Limits::min()),
                                                           options.end_ns.value_or(Limits::max())});
  Paths stacks;
  Paths scopes;
  Paths graph_nodes;
  if (options.kind == FlameKind::kGpuRanges) {
    scopes.read_ranges(report, id_list(times, 2),
                       "SELECT s.scope_id, r.name, s.distance FROM scope_ranges s "
                       "JOIN ranges r ON r.id = s.range_id");
    graph_nodes.read_ranges(report, id_list(times, 3),
                            "SELECT graph_node_id, name, distance FROM graph_node_ranges");
  } else {
    stacks.read_stacks(report, id_list(times, 1), options.by_line);
  }

  const KindFacts& facts = kKinds[static_cast<size_t>(options.kind)];
  FlameTree tree{options.kind, std::string(facts.title), std::string(facts.hint), {.name = "all"}};
  std::map<std::pair<Type, std::string>, FlameNode> named_steps;
  const auto append_step = [&](Type type, std::string_view name, FramePath& path) {
    if (!name.empty()) {
      const std::string owned(name);
      path.push_back(&named_steps.try_emplace({type, owned}, type, owned).first->second);
    }
  };
  std::vector<TimedPath> paths;
  for (const Row& row : times.rows) {
    FramePath path;
    append_step(Type::kThread, as_text(row[0]), path);
    const bool has_stack = stacks.append(as_integer(row[1]), path);
    const bool has_scope = scopes.append(as_integer(row[2]), path);
    if (graph_nodes.append(as_integer(row[3]), path) || has_stack || has_scope) {
      tree.hint.clear();
    }
    // A native stack holds the traced function already.
    const std::string call = as_text(row[4]);
    if (std::ranges::none_of(path, [&](const FlameNode* step) {
          return step->type == Type::kNative && step->name == call;
        })) {
      append_step(Type::kCall, call, path);
    }
    append_step(Type::kGpu, as_text(row[5]), path);
    if (as_integer(row[6]) > 0) {
      paths.push_back({std::move(path), as_integer(row[6]), has_stack});
    }
  }
  if (paths.empty() && options.start_ns) {
    tree.hint = facts.empty_span;
  }
  if (options.kind == FlameKind::kGpuStacks && tree.hint.empty()) {
    tree.caveat = gather_stackless(paths);
  }
  add_paths(tree.root, std::move(paths));
  return tree;
}

FlameNode invert(const FlameNode& root, size_t most_frames) {
  FramePath callers;
  std::vector<TimedPath> paths;
  add_reversed_paths(root, callers, paths);
  FlameNode inverted{.name = root.name};
  add_paths(inverted, std::move(paths), most_frames);
  return inverted;
}

}  // namespace warpglass
