// What the analysis found, and what a term means.
#include "analysis/rules/glossary.hpp"
#include "report/kernels/display_name.hpp"
#include "ui/server/route.hpp"
#include "ui/server/timeline/replies.hpp"
#include "ui/text/analysis_json.hpp"
#include "ui/text/job_text.hpp"

namespace warpglass {
namespace {

constexpr size_t kMostShares = 12;

Json span_json(const std::optional<Interval>& interval) {
  if (!interval) {
    return {};
  }
  return Json().set("start", interval->start_ns).set("end", interval->end_ns);
}

Json hull_json(const IntervalSet& set) {
  const auto& parts = set.intervals();
  return parts.empty() ? Json() : span_json(Interval{parts.front().start_ns, parts.back().end_ns});
}

Json job_tables_json(const JobAnalysis& job) {
  return Json()
      .set("tables", json_list(job.tables, [](const Table& table) { return to_json(table); }))
      .set("caveats", json_list(job.caveats));
}

Json cause_labels_json() {
  Json labels;
  for (size_t index = 0; index < kCauseCount; ++index) {
    const auto cause = static_cast<Cause>(index);
    labels.set(name_of(cause), describe(cause));
  }
  return labels;
}

std::optional<Interval> typical_step(const Steps& steps) {
  const size_t middle = (steps.warm_up + steps.steps.size()) / 2;
  return middle < steps.steps.size() ? std::optional(steps.steps[middle]) : std::nullopt;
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
  ViewedAnalysis& analysed = request.analysis_of(viewed);
  const Analysis& found = analysed.results();
  const JobAnalysis* job = analysed.is_partial() ? nullptr : viewed.job();
  Analysis with_job{.findings = found.findings};
  if (job != nullptr) {
    add_job_findings(*job, with_job);
  }
  const auto linked_finding_json = [&](const RankedFinding& ranked) -> Json {
    const auto event = ranked.event ? viewed.find_event(*ranked.event) : std::nullopt;
    return finding_json(ranked)
        .set("moment", span_json(ranked.moment))
        .set("event", event ? to_json(*event) : Json())
        .set("launch", ranked.measured_kernel_id);
  };
  return Json()
      .set("range", found.range)
      .set("base_ns", found.devices.empty() ? found.wall_ns : found.steady_unprofiled_ns)
      .set("part", analysed.is_partial() ? hull_json(found.window) : Json())
      .set("job", job ? job_tables_json(*job) : Json())
      .set("limit", found.limit)
      .set("caveats", json_list(found.caveats))
      .set("devices", json_list(found.devices, split_json))
      .set("steady_devices", json_list(found.steady_devices, split_json))
      .set("cause_labels", cause_labels_json())
      .set("steps",
           found.steps
               ? steps_json(*found.steps).set("typical", span_json(typical_step(*found.steps)))
               : Json())
      .set("findings", json_list(with_job.findings, linked_finding_json))
      .set("combined_saving_ns", with_job.findings.size() == found.findings.size()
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
