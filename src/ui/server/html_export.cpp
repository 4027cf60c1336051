#include "ui/server/html_export.hpp"

#include <numeric>
#include <set>

#include "analysis/flame/flame_tree.hpp"
#include "analysis/kernel/sections.hpp"
#include "analysis/kernel/verdict.hpp"
#include "analysis/rules/glossary.hpp"
#include "base/error.hpp"
#include "base/words.hpp"
#include "ui/server/account_requests.hpp"
#include "ui/server/derived_links.hpp"
#include "ui/server/event_facts.hpp"
#include "ui/server/page.hpp"
#include "ui/server/route.hpp"
#include "ui/server/timeline/excerpt.hpp"
#include "ui/text/terminal.hpp"
#include "workflow/jobs/report_argument.hpp"

namespace warpglass {
namespace {

std::vector<EventRef> unmerged_events(const Excerpt& excerpt) {
  std::vector<EventRef> events;
  for (const auto& [ref, slices, points] : excerpt.lanes) {
    for (const Slice& slice : slices) {
      if (slice.count == 1 && ref.track.track->style != Track::Style::kCoverage) {
        events.push_back({ref.track, ref.lane, slice.shown});
      }
    }
  }
  return events;
}

// Stacks share most of their frames, so each frame is written once and stacks list their numbers.
Json stacks_json(const Table& stack_frames) {
  std::map<Row, size_t> numbers;
  std::map<int64_t, std::vector<size_t>> stacks;
  Json frames = Json::array();
  for (const Row& row : stack_frames.rows) {
    const auto [frame, is_new] =
        numbers.try_emplace(Row(row.begin() + 1, row.end()), numbers.size());
    if (is_new) {
      frames.add(json_list(frame->first));
    }
    stacks[as_integer(row[0])].push_back(frame->second);
  }
  const auto stack_json = [](const auto& stack) -> Json {
    return Json::array().add(stack.first).add(json_list(stack.second));
  };
  return Json().set("frames", std::move(frames)).set("members", json_list(stacks, stack_json));
}

// web/src/api/snapshot.ts reads what this writes.
class Snapshot {
 public:
  // A job's findings come from its ranks' own files, as those of `analyze` do.
  Snapshot(const Path& file, const std::string& name, const JoinedFrom& job)
      : catalog_({.selection = job.selection}),
        key_(catalog_.add_opened(name, job.arguments.empty() ? Words{file} : job.arguments,
                                 std::make_unique<Report>(file))),
        viewed_(catalog_.open(key_)) {
    viewed_->serve_one_reader();
  }

  std::string json() {
    for (const char* route :
         {"reports", "summary", "analysis", "kernel-times", "launches", "host-source"}) {
      keep(route);
    }
    for (const std::string& kind : flame_kind_names()) {
      keep("flame", {{"kind", kind}});
      keep("flame", {{"kind", kind}, {"inverted", "1"}});
      keep("flame-chart", {{"kind", kind}});
    }
    for (const auto& [route, arguments] : account_requests(*viewed_)) {
      keep(route, arguments);
    }
    keep_launches_and_terms();
    const std::string timeline = timeline_members();
    return text(R"({{{},"notes":{},"replies":[{}]}})", timeline, json_list(notes_).dump(),
                join(replies_, ","));
  }

 private:
  std::string ask(std::string_view route, Request::Arguments arguments = {}) {
    arguments["report"] = key_;
    arguments["frames"] = std::to_string(kMostExportedFrames);
    Request request(catalog_, std::move(arguments));
    return find_route(route)(request);
  }

  void keep(std::string_view route, const Request::Arguments& arguments = {}) {
    Json given;
    for (const auto& [name, value] : arguments) {
      given.set(name, value);
    }
    replies_.push_back(text(R"(["{}",{},{}])", route, given.dump(), ask(route, arguments)));
  }

  void note(const std::string& sentence) {
    notice("{}", sentence);
    notes_.push_back(sentence);
  }

  void keep_launches_and_terms() {
    std::vector<MeasuredKernel> kernels = viewed_->measured_kernels();
    std::ranges::stable_sort(kernels, std::greater(), &MeasuredKernel::duration_ns);
    if (kernels.size() > kMostExportedLaunches) {
      note(text("the page holds the counters of the {} longest of {} measured launches.",
                kMostExportedLaunches, kernels.size()));
      kernels.resize(kMostExportedLaunches);
    }
    std::set<std::string> terms;
    for (const Explanation& explanation : all_explanations()) {
      terms.insert(explanation.term);
    }
    const std::vector<SectionDefinition> definitions = load_sections();
    for (const MeasuredKernel& kernel : kernels) {
      keep("launch", {{"id", std::to_string(kernel.id)}});
      keep("source", {{"id", std::to_string(kernel.id)}});
      for (const Section& section : evaluate_sections(definitions, kernel, {})) {
        std::ranges::transform(section.values, std::inserter(terms, terms.end()),
                               &SectionValue::metric);
      }
      const Verdict verdict = judge_kernel(kernel);
      for (const auto& parts : {verdict.sm_parts, verdict.memory_parts}) {
        std::ranges::transform(parts, std::inserter(terms, terms.end()), &ThroughputPart::metric);
      }
    }
    for (const std::string& term : terms) {
      keep("explain", {{"term", term}});
    }
  }

  // Of the steady steps, which are what a reader came for.
  int64_t middle_ns() {
    ViewedAnalysis& analysis = viewed_->analysis();
    const std::vector<Interval>& steady = analysis.results().steady.intervals();
    const Interval middle = analysis.typical_step().value_or(
        steady.empty() ? Interval{0, viewed_->run_ns()} : steady[steady.size() / 2]);
    return std::midpoint(middle.start_ns, middle.end_ns);
  }

  std::string timeline_members() {
    std::vector<TrackRef> tracks = viewed_->recorded_tracks();
    std::ranges::copy(viewed_->analysis().tracks(), std::back_inserter(tracks));
    const Excerpt excerpt = excerpt_of(tracks, viewed_->run_ns(), middle_ns());
    if (excerpt.exact) {
      note(
          text("the timeline has {} events, and a page holds {}. It has each one from {} to {}. "
               "The rest is coarsened: events shorter than {} are merged. `warpglass view` shows "
               "them all.",
               format_count(excerpt.events), format_count(kMostExportedEvents),
               format_duration(excerpt.exact->start_ns), format_duration(excerpt.exact->end_ns),
               format_duration(excerpt.merged_below_ns)));
    }
    return text(R"("layers":[{},{}],"picture":{},"details":{})", ask("tracks"),
                ask("tracks", {{"layer", "derived"}}), stored_picture_json(excerpt.lanes),
                details_json(unmerged_events(excerpt)).dump());
  }

  Json details_json(const std::vector<EventRef>& events) {
    const Report report = viewed_->connect();
    std::map<EventKind, Ids> ids;
    for (const EventRef& event : events) {
      ids[event.name().kind].push_back(event.event().id);
    }
    // GPU work comes first among the kinds, so its launches are added in time.
    Json facts;
    Ids operators;
    Ids stacks;
    for (const auto& [kind, of_kind] : ids) {
      const Table table = event_facts(report, kind, of_kind);
      facts.set(name_of(kind), to_json(table));
      std::ranges::copy(ids_in(table, "_call"), std::back_inserter(ids[EventKind::kCall]));
      std::ranges::copy(ids_in(table, "_operator"), std::back_inserter(operators));
      std::ranges::copy(ids_in(table, "_stack"), std::back_inserter(stacks));
    }
    return Json()
        .set("facts", std::move(facts))
        .set("operators", to_json(operator_facts(report, operators)))
        .set("stacks", stacks_json(stack_frames(report, stacks)))
        .set("links", links_json(events))
        .set("derivedLinks", derived_links_json(events));
  }

  Json links_json(const std::vector<EventRef>& events) {
    Json links = Json::array();
    const auto listing = [](EventId event) { return event.is_gpu ? "gpu" : "calls"; };
    for (const EventRef& event : events) {
      const EventId effect{is_gpu_work(event.name().kind), event.event().id};
      if (!effect.is_gpu && event.name().kind != EventKind::kCall) {
        continue;
      }
      for (const Dependency& cause :
           viewed_->analysis().explorable().causes(effect, event.event().start_ns)) {
        links.add(Json::array()
                      .add(listing(cause.event))
                      .add(cause.event.id)
                      .add(listing(effect))
                      .add(effect.id)
                      .add(cause.edge)
                      .add(cause.decisive));
      }
    }
    return links;
  }

  Json derived_links_json(const std::vector<EventRef>& events) {
    Json links = Json::array();
    for (const EventRef& event : events) {
      if (const auto link = derived_link(*viewed_, event)) {
        links.add(Json::array()
                      .add(address_of(event))
                      .add(address_of(link->recorded))
                      .add(link->relation));
      }
    }
    return links;
  }

  ReportCatalog catalog_;
  std::string key_;
  std::shared_ptr<ViewedReport> viewed_;
  std::vector<std::string> replies_;
  std::vector<std::string> notes_;
};

}  // namespace

std::string exported_page(const Report& report) {
  constexpr int kBalancedLevel = 6;
  Snapshot snapshot(file_of(report), report_name(report), joined_from(report));
  return viewer_page(gzip(snapshot.json(), kBalancedLevel));
}

}  // namespace warpglass
