#include "analysis/timeline/summaries.hpp"

#include <algorithm>
#include <map>

#include "analysis/kernel/display_name.hpp"
#include "analysis/stats/overview.hpp"
#include "analysis/timeline/kernel_kinds.hpp"
#include "analysis/timeline/rules.hpp"
#include "base/error.hpp"
#include "render/terminal.hpp"

namespace warpglass {
namespace {

constexpr double kMostly = 0.5;
// A replay that misses the measured time by more than this casts doubt on the predictions.
constexpr double kReplayTolerance = 0.05;
constexpr double kHeavyProfilerShare = 0.15;

using Totals = std::map<std::string, NamedTime>;

void add_to(Totals& totals, const std::string& name, int64_t count, int64_t total_ns) {
  NamedTime& total = totals.try_emplace(name, NamedTime{name}).first->second;
  total.count += count;
  total.total_ns += total_ns;
}

std::vector<NamedTime> ranked(const Totals& totals) {
  std::vector<NamedTime> list;
  for (const auto& [name, total] : totals) {
    if (total.count > 0) {
      list.push_back(total);
    }
  }
  std::ranges::stable_sort(list, std::greater(), &NamedTime::total_ns);
  return list;
}

std::array<int64_t, kCauseCount> idle_of(const std::vector<TimeSplit>& devices) {
  std::array<int64_t, kCauseCount> idle{};
  for (const TimeSplit& device : devices) {
    std::ranges::transform(idle, device.idle_by_cause, idle.begin(), std::plus());
  }
  return idle;
}

void add_recorded_caveats(const Database& report, Analysis& analysis) {
  std::vector<std::string>& caveats = analysis.caveats;
  // 600 is "not ready", which is an answer. The others are what libraries get when they probe.
  const Table failures = report.query(
      "SELECT n.name, c.result, sum(c.n)::BIGINT AS calls FROM ("
      "  SELECT name_id, result, count(*) AS n FROM stored.api_calls"
      "  WHERE result NOT IN (0, 600, 704, 705) GROUP BY ALL) c "
      "JOIN stored.call_names n ON n.id = c.name_id "
      "WHERE n.domain IN ('cuda', 'driver') AND n.category <> 'trivial' "
      "GROUP BY ALL ORDER BY calls DESC, 1, 2 LIMIT 3");
  for (const Row& row : failures.rows) {
    caveats.push_back(
        text("{} of {} failed with error {}, so the program may not have done its real work.",
             format_counted(as_integer(row[2]), "call"), as_text(row[0]), as_text(row[1])));
  }
  analysis.spoiling_caveats = caveats.size();
  const Overview remarks = read_remarks(report);
  if (!remarks.cut.empty()) {
    caveats.push_back(text("The recording was cut: {}.", remarks.cut));
    ++analysis.spoiling_caveats;
  }
  std::ranges::copy(remarks.notices, std::back_inserter(caveats));
  for (const std::string& loss : remarks.losses) {
    caveats.push_back("Lost: " + loss);
  }
}

bool was_short_of_cores(const Database& report, const IntervalSet& steady) {
  constexpr double kOftenShare = 0.25;
  return !steady.empty() &&
         as_integer(report.scalar(
             "SELECT sum(duration_ns)::BIGINT FROM stored.thread_states "
             "WHERE state = 'preempted' AND start_ns BETWEEN $1 AND $2",
             {steady.intervals().front().start_ns, steady.intervals().back().end_ns})) >
             kOftenShare * (steady.intervals().back().end_ns - steady.intervals().front().start_ns);
}

std::string describe_host_only(const Timeline& timeline) {
  std::map<int32_t, int64_t> by_stack;
  for (const CpuSample& sample : timeline.samples) {
    by_stack[sample.stack] += sample.weight_ns;
  }
  const Site* site = heaviest_site(timeline, by_stack);
  return text(
      "No GPU work was recorded.{} `warpglass stats` shows what the host did.",
      site != nullptr
          ? text(" Of the program's own functions, CPU samples find {} most often.", site->function)
          : "");
}

std::string describe_counters_only(const Analysis& analysis) {
  const KernelSummary& top = analysis.kernels.front();
  return text(
      "This report has counters and no timeline. {} takes the most time, {} a launch.{}{}",
      shorten(display_name(top.name, top.short_name), 64),
      format_duration(static_cast<double>(top.total_ns) / std::max<int64_t>(1, top.launches)),
      top.outlook.empty() ? "" : ' ' + top.outlook,
      top.bound == "unknown" ? " It has no verdict, which needs the section SpeedOfLight." : "");
}

// Where many small kernels of one class outweigh the largest.
std::string describe_largest_class(const Analysis& analysis, const KernelSummary& top) {
  int64_t all_ns = 0;
  for (const NamedTime& kind : analysis.kernel_kinds) {
    all_ns += kind.total_ns;
  }
  const NamedTime& kind = analysis.kernel_kinds.front();
  return kind.name != top.kind && kind.name != "other" && kind.total_ns > kMostly * all_ns
             ? text(" But the class {} has {} of the kernels' time.", kind.name,
                    format_share(kind.total_ns, all_ns))
             : "";
}

}  // namespace

void summarize_kernels(const Timeline& timeline, const std::vector<int64_t>& critical_ns,
                       Analysis& analysis) {
  std::vector<NamedTime> functions(timeline.functions.size());
  std::vector<NamedTime> ranges(timeline.range_types.size());
  for (const Op& op : timeline.ops) {
    if (!analysis.window.contains(op.time.start_ns)) {
      continue;
    }
    NamedTime& function = functions[timeline.type_of(op).function];
    ++function.count;
    function.total_ns += op.time.length();
    if (op.call != kNone && timeline.calls[op.call].range != kNone) {
      const Call& call = timeline.calls[op.call];
      NamedTime& range = ranges[timeline.threads[call.thread].ranges[call.range].type];
      ++range.count;
      range.total_ns += op.time.length();
    }
  }
  Totals kinds;
  for (size_t i = 0; i < functions.size(); ++i) {
    const OpFunction& function = timeline.functions[i];
    if (function.is_kernel && functions[i].count > 0) {
      const KernelSummary& kernel = analysis.kernels.emplace_back(
          function.name, function.short_name, std::string(kernel_kind(function.name)),
          functions[i].count, functions[i].total_ns, critical_ns[i]);
      add_to(kinds, kernel.kind, kernel.launches, kernel.total_ns);
    }
  }
  std::ranges::stable_sort(analysis.kernels, std::greater(), &KernelSummary::total_ns);
  analysis.kernel_kinds = ranked(kinds);
  Totals operators;
  for (size_t i = 0; i < ranges.size(); ++i) {
    add_to(operators, timeline.range_types[i].family, ranges[i].count, ranges[i].total_ns);
  }
  analysis.operators = ranked(operators);
}

void add_caveats(const Database& report, const Timeline& timeline, Analysis& analysis) {
  std::vector<std::string>& caveats = analysis.caveats;
  add_recorded_caveats(report, analysis);
  if (analysis.devices.empty()) {
    return;
  }
  const double wall_ns = analysis.wall_ns;
  const int64_t steady_ns = analysis.steady.length();
  if (steady_ns < kMostly * wall_ns) {
    caveats.push_back(text(
        "{} of this run is start-up, warm-up and shutdown. The findings are about the other {}.",
        format_share(wall_ns - steady_ns, wall_ns), format_duration(steady_ns)));
  }
  if (std::abs(analysis.replayed_ns - wall_ns) > kReplayTolerance * steady_ns) {
    caveats.push_back(
        text("Replayed unchanged, the recording takes {} and not {}, so predictions are rough.",
             format_duration(analysis.replayed_ns), format_duration(wall_ns)));
  }
  if (const int64_t added_ns = analysis.replayed_ns - analysis.unprofiled_ns;
      added_ns > kHeavyProfilerShare * wall_ns) {
    caveats.push_back(
        text("Profiling added about {}. Savings are from the {} that is left without it.",
             format_duration(added_ns), format_duration(analysis.unprofiled_ns)));
  }
  const auto idle = idle_of(analysis.steady_devices);
  const auto is_large = [&](Cause cause) {
    constexpr double kLargeShare = 0.1;
    return idle[static_cast<size_t>(cause)] > kLargeShare * steady_ns * analysis.devices.size();
  };
  if (is_large(Cause::kPreempted)) {
    caveats.emplace_back("The launching thread often waited for a core: the host is overloaded.");
  } else if (was_short_of_cores(report, analysis.steady) &&
             analysis.steady_devices[0].busy_ns() < kMostly * steady_ns) {
    caveats.emplace_back(
        "The program's threads often waited for a core, and the recorder needs one too. Threads "
        "that spin at a barrier, as OpenMP's do, suffer most: try OMP_NUM_THREADS with two fewer.");
  }
  if (!analysis.steps) {
    for (const Cause cause : {Cause::kCompilation, Cause::kAllocation}) {
      const int64_t idle_ns = idle[static_cast<size_t>(cause)] / std::ssize(analysis.devices);
      if (idle_ns > kMostly * steady_ns) {
        caveats.push_back(
            text("The GPU idles {} of the time for {}. No steps repeat, so that may be "
                 "start-up: record a longer run, or only after warm-up.",
                 format_share(idle_ns, steady_ns), describe(cause)));
      }
    }
  }
  if (is_large(Cause::kCpu) && timeline.samples.empty() && !timeline.has_os_calls) {
    caveats.emplace_back(
        "With no CPU samples or OS calls in the report, a thread that waits looks like one that "
        "computes. `warpglass diagnose` records both.");
  }
  if (is_large(Cause::kLaunch) && timeline.is_imported) {
    caveats.emplace_back(
        "The other profiler's cost is still in these times, and makes launches look dearer.");
  }
}

std::string describe_limit(const Timeline& timeline, const Analysis& analysis) {
  if (analysis.devices.empty()) {
    return analysis.kernels.empty() ? describe_host_only(timeline)
                                    : describe_counters_only(analysis);
  }
  const double steady_ns = std::max<int64_t>(1, analysis.steady.length());
  const TimeSplit busiest = std::ranges::max(analysis.steady_devices, {}, &TimeSplit::busy_ns);
  const std::string busy = format_share(busiest.busy_ns(), steady_ns);
  if (busiest.busy_ns() < kMostly * steady_ns) {
    const auto cause = static_cast<Cause>(std::ranges::max_element(busiest.idle_by_cause) -
                                          busiest.idle_by_cause.begin());
    return cause == Cause::kRequests
               ? text("The GPU is busy {} of the time, and otherwise mostly waits for requests.",
                      busy)
               : text(
                     "The host limits this program: the GPU is busy {} of the time, and the "
                     "largest "
                     "cause of the rest is {}.",
                     busy, describe(cause));
  }
  if (std::max(busiest.copy_ns, busiest.communication_ns) > busiest.kernel_ns) {
    const bool copies = busiest.copy_ns > busiest.communication_ns;
    return text("{} this program, taking {} of the time with no kernel running.",
                copies ? "Copies limit" : "Communication limits",
                format_share(copies ? busiest.copy_ns : busiest.communication_ns, steady_ns));
  }
  std::string limit = text("Kernels limit this program: the GPU is busy {} of the time.", busy);
  if (!analysis.kernels.empty()) {
    const KernelSummary& critical =
        *std::ranges::max_element(analysis.kernels, {}, &KernelSummary::critical_ns);
    // Where the host only just keeps up, the path runs through it and says little about kernels.
    const bool is_telling =
        critical.critical_ns >= kMostly * critical.total_ns * steady_ns / analysis.wall_ns;
    const KernelSummary& top = is_telling ? critical : analysis.kernels.front();
    limit += ' ' + shorten(display_name(top.name, top.short_name), 64);
    limit += is_telling
                 ? text(" is {} of the critical path.", format_share(top.critical_ns, steady_ns))
                 : " takes the most time.";
    limit += top.outlook.empty() ? "" : " " + top.outlook;
    limit += describe_largest_class(analysis, top);
  }
  return limit;
}

}  // namespace warpglass
