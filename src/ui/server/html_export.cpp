#include "ui/server/html_export.hpp"

#include <set>

#include "analysis/flame/flame_tree.hpp"
#include "analysis/kernel/sections.hpp"
#include "analysis/kernel/verdict.hpp"
#include "analysis/rules/glossary.hpp"
#include "base/error.hpp"
#include "base/words.hpp"
#include "ui/server/derived_links.hpp"
#include "ui/server/event_facts.hpp"
#include "ui/server/page.hpp"
#include "ui/server/route.hpp"
#include "ui/server/timeline/replies.hpp"
#include "ui/text/terminal.hpp"

namespace warpglass {
namespace {

// web/src/api/snapshot.ts reads what this writes.
class Snapshot {
 public:
  Snapshot(const Path& report, const std::string& name)
      : catalog_([report](const Path&) { return std::make_unique<Report>(report); }),
        key_(catalog_.add(name)),
        viewed_(catalog_.open(key_)) {}

  std::string json() {
    for (const char* route :
         {"reports", "summary", "analysis", "kernel-times", "launches", "host-source"}) {
      keep(route);
    }
    for (const std::string& kind : flame_kind_names()) {
      keep("flame", {{"kind", kind}});
      keep("flame-chart", {{"kind", kind}});
    }
    keep_launches_and_terms();
    const std::string timeline = timeline_members();
    return text(R"({{{},"notes":{},"replies":[{}]}})", timeline, json_list(notes_).dump(),
                join(replies_, ","));
  }

 private:
  std::string ask(std::string_view route, Request::Arguments arguments = {}) {
    arguments["report"] = key_;
    // Whoever exports a report expects all its findings.
    arguments["anyway"] = "1";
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

  std::string timeline_members() {
    std::vector<LaneRef> lanes;
    size_t events = 0;
    Viewport whole{0, std::max<int64_t>(1, viewed_->run_ns()), kLatestNs};
    for (const auto* tracks : {&viewed_->recorded_tracks(), &viewed_->analysis(true).tracks()}) {
      for (const TrackRef& track : *tracks) {
        for (size_t index = 0; index < std::max<size_t>(1, track.track->lanes.size()); ++index) {
          lanes.push_back({track, index});
        }
        events += track.track->curve.size();
        for (const Lane& lane : track.track->lanes) {
          events += lane.size();
          whole.start_ns = std::min(whole.start_ns, lane[0].start_ns);
          whole.end_ns = std::max(whole.end_ns, lane[lane.size() - 1].end_ns);
        }
      }
    }
    const bool exact = events <= kMostExportedEvents;
    if (!exact) {
      whole.cells = finest_cells(lanes, whole);
      note(
          text("the timeline has {} events, and a page holds {}, so it is coarsened: events "
               "shorter than {} are merged, and none has details. `warpglass view` shows each one.",
               format_count(events), format_count(kMostExportedEvents),
               format_duration(whole.cell_ns())));
    }
    NameSearch everything("");
    return text(R"("layers":[{},{}],"picture":{},"details":{})", ask("tracks"),
                ask("tracks", {{"layer", "derived"}}),
                picture_json(lanes, whole, everything,
                             exact ? PictureDetail::kEveryEvent : PictureDetail::kMerged),
                exact ? details_json().dump() : "null");
  }

  // The most cells, in steps of two, for which the slices stay within the limit.
  static int64_t finest_cells(std::span<const LaneRef> lanes, Viewport whole) {
    const auto fits = [&] {
      size_t slices = 0;
      for (const auto& [track, index] : lanes) {
        slices += track.track->lanes.empty() ? track.track->curve.points(whole).size()
                                             : track.track->lanes[index].slices(whole).size();
      }
      return slices <= kMostExportedEvents;
    };
    for (whole.cells = 2; whole.cell_ns() > 1 && fits();) {
      whole.cells *= 2;
    }
    return whole.cells / 2;
  }

  Json details_json() {
    const Report report = viewed_->connect();
    Json facts;
    for (size_t kind = 0; kind < kEventKindNames.size(); ++kind) {
      facts.set(kEventKindNames[kind],
                to_json(event_facts(report, static_cast<EventKind>(kind), {})));
    }
    Json links = Json::array();
    const auto listing = [](EventId event) { return event.is_gpu ? "gpu" : "calls"; };
    for (const Row& row :
         report.query("SELECT 1, id FROM gpu_ops UNION ALL SELECT 0, id FROM api_calls").rows) {
      const EventId effect{as_integer(row[0]) != 0, as_integer(row[1])};
      for (const Dependency& cause : viewed_->analysis(true).explorable().causes(effect)) {
        links.add(Json::array()
                      .add(listing(cause.event))
                      .add(cause.event.id)
                      .add(listing(effect))
                      .add(effect.id)
                      .add(cause.edge)
                      .add(cause.decisive));
      }
    }
    return Json()
        .set("facts", std::move(facts))
        .set("stacks", to_json(stack_frames(report, {})))
        .set("links", std::move(links))
        .set("derivedLinks", derived_links_json());
  }

  Json derived_links_json() {
    Json links = Json::array();
    for (const TrackRef& track : viewed_->analysis(true).tracks()) {
      for (size_t lane = 0; lane < track.track->lanes.size(); ++lane) {
        for (size_t index = 0; index < track.track->lanes[lane].size(); ++index) {
          const EventRef derived{track, lane, index};
          if (const auto link = derived_link(*viewed_, derived)) {
            links.add(Json::array()
                          .add(address_of(derived))
                          .add(address_of(link->recorded))
                          .add(link->relation));
          }
        }
      }
    }
    return links;
  }

  Catalog catalog_;
  std::string key_;
  std::shared_ptr<ViewedReport> viewed_;
  std::vector<std::string> replies_;
  std::vector<std::string> notes_;
};

}  // namespace

std::string exported_page(const Path& report, const std::string& name) {
  constexpr int kBalancedLevel = 6;
  return viewer_page(gzip(Snapshot(report, name).json(), kBalancedLevel));
}

}  // namespace warpglass
