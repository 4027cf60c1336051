// What the analysis found, and what a term means.
#include "analysis/rules/glossary.hpp"
#include "report/kernels/display_name.hpp"
#include "ui/server/route.hpp"
#include "ui/server/timeline/replies.hpp"
#include "ui/server/viewed_job.hpp"
#include "ui/text/analysis_floor.hpp"
#include "ui/text/analysis_json.hpp"
#include "ui/text/job_text.hpp"

namespace warpglass {
namespace {

constexpr size_t kMostShares = 12;

// On the timeline, where the analysed report begins at `zero_ns`.
Json span_json(const std::optional<Interval>& interval, int64_t zero_ns) {
  if (!interval) {
    return {};
  }
  return Json().set("start", zero_ns + interval->start_ns).set("end", zero_ns + interval->end_ns);
}

Json ranks_json(ViewedReport& viewed, const ViewedJob& job) {
  const RankResult& focus = job.ranks.ranks[job.ranks.focus];
  const Value process = viewed.look_up([&](const Report& report) {
    return report.scalar(
        "SELECT id FROM processes ORDER BY rank = $1 DESC NULLS LAST, pid = $2 DESC, id LIMIT 1",
        {focus.rank, focus.pid});
  });
  return Json()
      .set("count", job.ranks.ranks.size())
      .set("limit", job.ranks.limit.sentence)
      .set("focus", focus.rank)
      .set("focusTrack", "process/" + as_text(process))
      .set("isOfFocus", job.focus != nullptr)
      .set("tables", json_list(job.ranks.tables, [](const Table& table) { return to_json(table); }))
      .set("caveats", json_list(job.ranks.caveats));
}

Json cause_labels_json() {
  Json labels;
  for (size_t index = 0; index < kCauseCount; ++index) {
    const auto cause = static_cast<Cause>(index);
    labels.set(name_of(cause), describe(cause));
  }
  return labels;
}

Json kernel_json(const KernelSummary& kernel) {
  return time_json({kernel.name, kernel.launches, kernel.total_ns})
      .set("label", display_name(kernel.name, kernel.short_name));
}

template <class T>
std::span<const T> largest(const std::vector<T>& ranked) {
  return std::span(ranked).first(std::min(ranked.size(), kMostShares));
}

std::string analysis(Request& request) {
  ViewedReport& viewed = request.report();
  const ViewedJob* job = viewed.job();
  ViewedReport& subject = viewed.focus();
  const int64_t zero_ns = job ? job->focus_zero_ns : 0;
  ViewedAnalysis& analysed = subject.analysis();
  std::optional<Analysis> with_job;
  if (job != nullptr) {
    add_job_findings(job->ranks, with_job.emplace(analysed.results()));
  }
  const Analysis& found = with_job ? *with_job : analysed.results();
  // The ids of one rank's report mean other events on the joined timeline, but its times hold.
  const bool has_ids = &subject == &viewed;
  const auto linked_finding_json = [&](const RankedFinding& ranked) -> Json {
    const auto event = ranked.event ? subject.find_event(*ranked.event) : std::nullopt;
    const std::optional<Interval> moment =
        event && !ranked.moment ? Interval{event->event().start_ns, event->event().end_ns}
                                : ranked.moment;
    return finding_json(found, ranked)
        .set("gain", ranked.range && found.is_by_step()
                         ? Json(gain_phrase(found, ranked.finding.saving_ns, ranked.range))
                         : Json())
        .set("moment", span_json(moment, zero_ns))
        .set("event", event && has_ids ? to_json(*event) : Json())
        .set("launch", has_ids ? ranked.measured_kernel_id : std::nullopt);
  };
  return Json()
      .set("range", found.range)
      .set("base_ns", found.base_ns())
      .set("job", job ? ranks_json(viewed, *job) : Json())
      .set("limit", found.limit)
      .set("floor", floor_sentence(found))
      .set("unexplained", json_list(unexplained_sentences(found)))
      .set("caveats", json_list(found.caveats))
      .set("devices", json_list(found.devices, split_json))
      .set("steady_devices", json_list(found.steady_devices, split_json))
      .set("cause_labels", cause_labels_json())
      .set(
          "steps",
          found.steps
              ? steps_json(*found.steps).set("typical", span_json(analysed.typical_step(), zero_ns))
              : Json())
      .set("findings", json_list(found.findings, linked_finding_json))
      .set("combined_saving_ns", found.findings.size() == analysed.results().findings.size()
                                     ? found.combined_saving_ns
                                     : std::nullopt)
      .set("leads", json_list(found.suggestions, suggestion_json))
      .set("kernels", json_list(found.kernels, kernel_json))
      .set("kernel_classes", json_list(largest(found.kernel_kinds), time_json))
      .set("operators", json_list(largest(found.operators), time_json))
      .set("critical_path", json_list(largest(found.path_shares), path_json))
      .dump();
}

std::string explain(Request& request) {
  const Explanation found = explain_term(request.word("term")).value_or(Explanation());
  return Json()
      .set("title", found.title)
      .set("meaning", found.meaning)
      .set("advice", found.advice)
      .dump();
}

const Route kAnalysis("analysis", analysis);
const Route kExplain("explain", explain);

}  // namespace
}  // namespace warpglass
