// What the analysis found, and what a term means.
#include "analysis/kernel/display_name.hpp"
#include "analysis/ranks/job_output.hpp"
#include "analysis/timeline/glossary.hpp"
#include "server/route.hpp"
#include "server/timeline/replies.hpp"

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

Json split_json(const TimeSplit& split) {
  const auto part = [](std::string_view term, std::string_view label, int64_t time_ns) -> Json {
    return Json().set("term", term).set("label", label).set("time", time_ns);
  };
  Json idle = Json::array();
  for (size_t index = 0; index < kCauseCount; ++index) {
    const auto cause = static_cast<Cause>(index);
    idle.add(part(name_of(cause), describe(cause), split.idle_by_cause[index]));
  }
  return Json()
      .set("device", split.device)
      .set("name", split.device_name)
      .set("busyTime", split.busy_ns())
      .set("idleTime", split.idle_ns)
      .set("busy", Json::array()
                       .add(part("kernel", "kernels", split.kernel_ns))
                       .add(part("copy-engine", "copies", split.copy_ns))
                       .add(part("communication", "communication", split.communication_ns))
                       .add(part("overlap", "overlap", split.overlap_ns)))
      .set("idle", std::move(idle));
}

Json steps_json(const std::optional<Steps>& steps) {
  if (!steps) {
    return {};
  }
  const size_t count = steps->steps.size();
  const size_t middle = (steps->warm_up + count) / 2;
  return Json()
      .set("name", steps->name)
      .set("count", count)
      .set("warmUp", steps->warm_up)
      .set("median", steps->median_ns)
      .set("typical",
           span_json(middle < count ? std::optional(steps->steps[middle]) : std::nullopt));
}

Json kernel_json(const KernelSummary& kernel) {
  return Json()
      .set("name", kernel.name)
      .set("label", display_name(kernel.name, kernel.short_name))
      .set("total", kernel.total_ns);
}

Json lead_json(const Prediction& lead) {
  return Json()
      .set("advice", lead.question)
      .set("saving", lead.saving_ns)
      .set("assumes", lead.assumes);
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
  const auto finding_json = [&](const RankedFinding& ranked) -> Json {
    const auto event = ranked.event ? viewed.find_event(*ranked.event) : std::nullopt;
    return Json(ranked.finding)
        .set("assumes", ranked.assumes)
        .set("moment", span_json(ranked.moment))
        .set("event", event ? to_json(*event) : Json())
        .set("launch", ranked.measured_kernel_id);
  };
  const auto time_json = [](const NamedTime& time) -> Json {
    return Json().set("name", time.name).set("total", time.total_ns);
  };
  const auto share_json = [](const PathShare& share) -> Json {
    return Json()
        .set("name", share.name)
        .set("kind", name_of(share.kind))
        .set("total", share.total_ns);
  };
  return Json()
      .set("range", found.range)
      .set("base", found.devices.empty() ? found.wall_ns : found.steady_unprofiled_ns)
      .set("part", analysed.is_partial() ? hull_json(found.window) : Json())
      .set("job", job ? job_tables_json(*job) : Json())
      .set("limit", found.limit)
      .set("caveats", json_list(found.caveats))
      .set("devices", json_list(found.devices, split_json))
      .set("steadyDevices", json_list(found.steady_devices, split_json))
      .set("steps", steps_json(found.steps))
      .set("findings", json_list(with_job.findings, finding_json))
      .set("combinedSaving", with_job.findings.size() == found.findings.size()
                                 ? found.combined_saving_ns
                                 : std::nullopt)
      .set("leads", json_list(found.leads, lead_json))
      .set("kernels", json_list(found.kernels, kernel_json))
      .set("kernelKinds", json_list(largest(found.kernel_kinds), time_json))
      .set("operators", json_list(largest(found.operators), time_json))
      .set("path", json_list(largest(found.path_shares), share_json))
      .dump();
}

std::string explain(Request& request) {
  // It may ask CUPTI, for a metric's description.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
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
