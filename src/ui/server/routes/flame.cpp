// Flame graphs, summed and in order of time.
#include "analysis/flame/flame_chart.hpp"
#include "ui/server/route.hpp"

namespace warpglass {
namespace {

// The narrowest frames beyond this many are left out, which bounds the reply. A request may lower
// it.
constexpr int64_t kMostFrames = 50'000;

void add_totals(const FlameNode& node, std::vector<int64_t>& totals_ns) {
  totals_ns.push_back(node.total_ns);
  for (const FlameNode& child : node.children) {
    add_totals(child, totals_ns);
  }
}

// The least time of a frame that is among the `most` widest.
int64_t smallest_shown_ns(const FlameNode& root, size_t most) {
  std::vector<int64_t> totals_ns;
  add_totals(root, totals_ns);
  if (totals_ns.size() <= most) {
    return 0;
  }
  std::ranges::nth_element(totals_ns, totals_ns.begin() + most, std::greater());
  return totals_ns[most] + 1;
}

// Depth first, so that a deep stack makes no deep JSON.
void add_nodes(const FlameNode& node, int64_t depth, int64_t start_ns, int64_t smallest_ns,
               Json& nodes) {
  constexpr std::array kTypes = {"root", "thread", "native", "python", "range", "call", "gpu"};
  nodes.add(Json()
                .set("name", node.name)
                .set("type", kTypes[static_cast<size_t>(node.type)])
                .set("module", node.module)
                .set("file", node.file)
                .set("line", node.line)
                .set("depth", depth)
                .set("start", start_ns)
                .set("total", node.total_ns)
                .set("self", node.self_ns));
  for (const FlameNode& child : node.children) {
    if (child.total_ns >= smallest_ns) {
      add_nodes(child, depth + 1, start_ns, smallest_ns, nodes);
    }
    start_ns += child.total_ns;
  }
}

std::string flame(Request& request) {
  FlameOptions options{.kind = flame_kind_named(request.word("kind")),
                       .by_line = request.has("lines")};
  if (request.has("start")) {
    options.start_ns = request.integer("start");
    options.end_ns = request.integer("end");
  }
  const std::shared_ptr<const FlameTree> tree = request.report().flame_tree(options);
  const int64_t most = std::clamp<int64_t>(request.integer("frames", kMostFrames), 1, kMostFrames);
  const FlameNode inverted = request.has("inverted") ? invert(tree->root, most) : FlameNode();
  const FlameNode& root = request.has("inverted") ? inverted : tree->root;
  Json nodes = Json::array();
  add_nodes(root, 0, 0, smallest_shown_ns(root, most), nodes);
  return Json()
      .set("title", tree->title)
      .set("hint", tree->hint)
      .set("caveat", tree->caveat)
      .set("nodes", std::move(nodes))
      .dump();
}

std::string flame_chart(Request& request) {
  const auto frame_json = [](const ChartFrame& frame) -> Json {
    return Json()
        .set("name", frame.name)
        .set("owner", frame.owner)
        .set("depth", frame.row)
        .set("start", frame.start_ns)
        .set("total", frame.end_ns - frame.start_ns);
  };
  const std::vector<ChartFrame> frames = request.report().read_at_length([&](const Report& report) {
    return build_flame_chart(report, flame_kind_named(request.word("kind")),
                             request.integer("start", -kLatestNs),
                             request.integer("end", kLatestNs));
  });
  return Json().set("nodes", json_list(frames, frame_json)).dump();
}

const Route kFlame("flame", flame);
const Route kFlameChart("flame-chart", flame_chart);

}  // namespace
}  // namespace warpglass
