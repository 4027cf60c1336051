// What the analysis found, how two reports compare, and what a term means.
#include "analysis/compare/comparison.hpp"
#include "analysis/stats/statistics.hpp"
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
      .set("label", kernel.short_name)
      .set("kind", kernel.kind)
      .set("total", kernel.total_ns)
      .set("critical", kernel.critical_ns)
      .set("launch", kernel.measured_kernel_id);
}

template <class T>
std::span<const T> largest(const std::vector<T>& ranked) {
  return std::span(ranked).first(std::min(ranked.size(), kMostShares));
}

std::string analysis(Request& request) {
  ViewedReport& viewed = request.report();
  const Analysis& found = viewed.analysis().analysis();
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
      .set("limit", found.limit)
      .set("caveats", json_list(found.caveats))
      .set("devices", json_list(found.devices, split_json))
      .set("steadyDevices", json_list(found.steady_devices, split_json))
      .set("steps", steps_json(found.steps))
      .set("findings", json_list(found.findings, finding_json))
      .set("combinedSaving", found.combined_saving_ns)
      .set("kernels", json_list(found.kernels, kernel_json))
      .set("kernelKinds", json_list(largest(found.kernel_kinds), time_json))
      .set("operators", json_list(largest(found.operators), time_json))
      .set("path", json_list(largest(found.path_shares), share_json))
      .dump();
}

// The rows of `stats -r cuda_gpu_kern_sum`, and each kernel's short name.
std::string kernel_times(Request& request) {
  const Report report = request.report().connect();
  return Json()
      .set("times", to_json(compute_statistic(
                        report, choose_statistic("cuda_gpu_kern_sum", known_statistics()))))
      .set("labels",
           to_json(report.query("SELECT DISTINCT name, short_name FROM stored.kernel_functions")))
      .dump();
}

std::string compare(Request& request) {
  const auto summarize = [&](std::string_view parameter) {
    const ViewedReport& viewed = request.report(parameter);
    viewed.require_leave_to_analyse();
    return std::array{summarize_run(viewed.connect(), viewed.range())};
  };
  const Comparison comparison = compare_runs(summarize("report"), summarize("after"));
  const auto time_json = [](const TimeChange& time) -> Json {
    return Json()
        .set("what", time.what)
        .set("before", time.before_ns)
        .set("after", time.after_ns)
        .set("change", time.change)
        .set("noise", time.noise)
        .set("outcome", name_of(time.outcome));
  };
  const auto finding_json = [](const FindingChange& finding) -> Json {
    return Json()
        .set("rule", finding.rule)
        .set("subject", finding.subject)
        .set("title", finding.title)
        .set("state", finding.state)
        .set("before", finding.before_saving_ns)
        .set("after", finding.after_saving_ns);
  };
  return Json()
      .set("times", json_list(comparison.times, time_json))
      .set("sentences", json_list(comparison.sentences))
      .set("caveats", json_list(comparison.caveats))
      .set("findings", json_list(comparison.findings, finding_json))
      .set("tables",
           json_list(comparison.tables, [](const Table& table) { return to_json(table); }))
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
const Route kKernelTimes("kernel-times", kernel_times);
const Route kCompare("compare", compare);
const Route kExplain("explain", explain);

}  // namespace
}  // namespace warpglass
