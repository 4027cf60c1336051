// One event: its facts, its stack, and its causes and effects.
#include "base/error.hpp"
#include "server/event_facts.hpp"
#include "server/route.hpp"
#include "server/timeline/replies.hpp"

namespace warpglass {
namespace {

// A graph's launch can have thousands of effects.
constexpr size_t kMostLinks = 64;

std::optional<int64_t> fact(const Table& facts, std::string_view name) {
  const size_t column =
      std::ranges::find(facts.columns, name, &Column::name) - facts.columns.begin();
  if (facts.rows.empty() || column == facts.columns.size() || !is_known(facts.rows[0][column])) {
    return std::nullopt;
  }
  return as_integer(facts.rows[0][column]);
}

std::string event(Request& request) {
  ViewedReport& viewed = request.report();
  const EventRef event = event_at(viewed, request.word("ref"));
  Json reply = to_json(event);
  viewed.look_up([&](const Report& report) {
    const Table facts = event_facts(report, event.name().kind, event.event().id);
    const auto call = fact(facts, "_call");
    const auto stack = fact(call ? event_facts(report, EventKind::kCall, call) : facts, "_stack");
    reply.set("facts", to_json(facts));
    reply.set("stack", to_json(stack ? stack_frames(report, stack) : Table()));
  });
  return reply.dump();
}

// Until the analysis is there, the only links are those between calls and their GPU work.
std::vector<Dependency> launch_links(ViewedReport& viewed, EventId event) {
  const std::string sql =
      text("SELECT {} FROM gpu_ops WHERE {} = {} LIMIT {}", event.is_gpu ? "api_call_id" : "id",
           event.is_gpu ? "id" : "api_call_id", event.id, kMostLinks);
  std::vector<Dependency> links;
  for (const Row& row :
       viewed.look_up([&](const Report& report) { return report.query(sql); }).rows) {
    links.push_back({{!event.is_gpu, as_integer(row[0])}, "launch"});
  }
  return links;
}

std::string links(Request& request) {
  ViewedReport& viewed = request.report();
  const EventRef event = event_at(viewed, request.word("ref"));
  const EventId id{is_gpu_work(event.name().kind), event.event().id};
  std::vector<Dependency> causes;
  std::vector<Dependency> effects;
  if (id.is_gpu || event.name().kind == EventKind::kCall) {
    if (viewed.is_analysed()) {
      causes = viewed.analysis().causes(id);
      effects = viewed.analysis().effects(id);
    } else {
      (id.is_gpu ? causes : effects) = launch_links(viewed, id);
    }
  }
  const auto links_json = [&](std::span<const Dependency> dependencies) {
    Json list = Json::array();
    for (const Dependency& link : dependencies.first(std::min(dependencies.size(), kMostLinks))) {
      if (const auto other = viewed.find_event(link.event)) {
        list.add(to_json(*other).set("relation", link.edge).set("decisive", link.decisive));
      }
    }
    return list;
  };
  return Json().set("causes", links_json(causes)).set("effects", links_json(effects)).dump();
}

const Route kEvent("event", event);
const Route kLinks("links", links);

}  // namespace
}  // namespace warpglass
