// Rules about what the host does while the GPU idles, and about the GPU's clock.
#include <algorithm>

#include "analysis/kernel/section_views.hpp"
#include "analysis/timeline/fixes.hpp"
#include "analysis/timeline/rules.hpp"
#include "base/error.hpp"
#include "render/terminal.hpp"

namespace warpglass {
namespace {

struct IdleRule {
  Cause cause;
  const char* rule;
  const char* title;
  const char* activity;  // "... while the launching thread ..."
  const char* advice;
  const char* assumes;
};

constexpr IdleRule kIdleRules[] = {
    {Cause::kLock, "lock-contention", "Feeder threads wait for a lock", "or another feeder waits",
     "Hold the lock for less: prepare the work before taking it.",
     "the threads can do their work side by side, each on a core of its own"},
    {Cause::kIo, "io-wait", "The GPU waits for I/O", "is blocked",
     "Read ahead and write behind on another thread, or keep the data in memory.",
     "the I/O can keep up once it runs beside the GPU's work"},
    {Cause::kLoader, "data-loader", "The GPU waits for the data loader", "waits for the next batch",
     "Use more loader workers, keep them alive between epochs, or make each sample cheaper to "
     "load.",
     "enough cores and I/O exist for batches to be ready in time"},
    {Cause::kGil, "gil-contention", "The launching thread waits for the GIL",
     "waits for Python's global lock", "Move the other threads' Python work into processes.",
     "that work can leave this process"},
    {Cause::kGarbageCollection, "gc-pause", "Garbage collection pauses the launches",
     "collects garbage",
     "Call gc.freeze() after start-up, or collect by hand between steps, and less often.",
     "the program can do without these collections"},
    {Cause::kCompilation, "recompilation", "Compiling after warm-up", "compiles or loads code",
     "Keep shapes and constants steady, mark them as dynamic, or compile every variant beforehand.",
     "the variants can be compiled once"},
    {Cause::kCpuQuota, "cpu-quota", "The container's CPU limit stops the program",
     "is stopped by the CPU quota",
     "Raise the CPU limit, or use fewer threads and workers (OMP_NUM_THREADS).",
     "the host has the cores to spare"},
    {Cause::kCpu, "cpu-starved", "The GPU waits for CPU work", "computes",
     "Speed that work up, spread it over threads, or move it to the GPU.",
     "the work becomes fast enough to hide behind the GPU's, and the other fixes are made too"},
};

std::string site_phrase(const Site& site) {
  return site.location ? text("{} at {}", site.function, short_location(*site.location))
                       : site.function;
}

// The call or range that covers the most of the idle time, if it covers a fair part.
std::string span_name(const Timeline& timeline, const Blame& blame) {
  constexpr double kFairShare = 0.2;
  std::map<std::string_view, int64_t> by_name;
  for (const auto& [name, idle_ns] : blame.by_span_name) {
    by_name[timeline.span_names[name]] += idle_ns;
  }
  by_name[""] = static_cast<int64_t>(kFairShare * blame.idle_ns);
  return std::string(
      std::ranges::max_element(by_name, {}, [](auto& entry) { return entry.second; })->first);
}

// A lock is named by the waits of all feeders, also those during which the GPU was busy.
Blame with_all_waits(const RuleInput& input, Blame blame) {
  for (const HostThread& thread : input.timeline.threads) {
    for (const HostSpan& span : thread.spans) {
      if (span.cause == Cause::kLock) {
        blame.by_span_name[span.name] += input.steady.length_within(span.time);
        blame.by_stack[span.stack] += input.steady.length_within(span.time);
      }
    }
  }
  return blame;
}

// The user's range around the launch that ended the gap.
std::string enclosing_range(const Timeline& timeline, Interval gap) {
  const auto op = std::ranges::lower_bound(timeline.ops, gap.end_ns, {},
                                           [](const Op& each) { return each.time.start_ns; });
  if (op == timeline.ops.end() || op->call == kNone) {
    return "";
  }
  const Call& call = timeline.calls[op->call];
  const std::vector<Range>& ranges = timeline.threads[call.thread].ranges;
  for (Index range = call.range; range != kNone; range = ranges[range].outer) {
    if (ranges[range].time.contains(gap.start_ns + gap.length() / 2)) {
      return timeline.range_types[ranges[range].type].name;
    }
  }
  return "";
}

Proposal propose(const RuleInput& input, const IdleRule& rule) {
  const Timeline& timeline = input.timeline;
  const Blame blame = rule.cause == Cause::kLock ? with_all_waits(input, input.blame(rule.cause))
                                                 : input.blame(rule.cause);
  const std::string name = span_name(timeline, blame);
  const Site* site = heaviest_site(timeline, blame.by_stack);
  const Site* worker = heaviest_site(timeline, blame.by_worker_stack);
  std::optional<Interval> moment;
  if (!blame.examples.empty()) {
    std::vector<Interval> examples = blame.examples;
    std::ranges::sort(examples, {}, &Interval::length);
    moment = examples[examples.size() * 3 / 4];
  }
  Finding finding{.rule = rule.rule, .title = rule.title, .advice = rule.advice};
  finding.detail = text("The GPU idles {} of the time, in {}, while the launching thread {}",
                        input.percent(blame.idle_ns),
                        format_counted(std::max<int64_t>(1, blame.gaps), "gap"), rule.activity);
  finding.detail += name.empty() ? "" : " in " + name;
  finding.detail += site == nullptr ? "" : (name.empty() ? " in " : ", in ") + site_phrase(*site);
  finding.detail +=
      worker == nullptr ? "." : text(". Other threads are busy in {}.", site_phrase(*worker));
  const Site* culprit = worker != nullptr && worker->is_own ? worker : site;
  const bool is_about_workers = culprit != nullptr && culprit == worker;
  finding.subject = !name.empty() && !is_about_workers ? name
                    : culprit != nullptr               ? culprit->function
                    : moment                           ? enclosing_range(timeline, *moment)
                                                       : "";
  if (finding.subject.empty()) {
    finding.subject = describe(rule.cause);
  } else if (rule.cause == Cause::kCpu) {
    finding.title += " in " + shorten(finding.subject, 32);
  }
  finding.location = culprit != nullptr ? culprit->location : std::nullopt;
  finding.evidence = {{"idle", blame.idle_ns, "ns"}, {"gaps", blame.gaps, ""}};
  if (culprit != nullptr) {
    finding.evidence.push_back({"function", culprit->function, ""});
  }
  return {.ranked = {.finding = std::move(finding), .assumes = rule.assumes, .moment = moment},
          .fix = [&input, &rule](Costs& costs) { remove_host_time(input, rule.cause, costs); },
          .comes_last = rule.cause == Cause::kCpu};
}

struct SlowPeriod {
  Interval time;
  double clock_share = 1;
};

}  // namespace

void propose_for_idle_time(const RuleInput& input, Proposals& proposals) {
  for (const IdleRule& rule : kIdleRules) {
    if (input.share(input.blame(rule.cause).idle_ns) >= kLeastSign) {
      proposals.push_back(propose(input, rule));
    }
  }
}

void propose_for_clocks(const Database& report, const RuleInput& input, Proposals& proposals) {
  // NVML's reasons: the power cap, hardware slowdown, the two thermal ones, and the power brake.
  constexpr int64_t kPowerOrHeat = 0x4 | 0x8 | 0x20 | 0x40 | 0x80;
  constexpr int64_t kHeat = 0x20 | 0x40;
  if (!is_known(
          report.scalar("SELECT 1 FROM stored.gpu_samples WHERE metric = 'throttle_reasons' AND "
                        "value::BIGINT & $1 <> 0 LIMIT 1",
                        {kPowerOrHeat}))) {
    return;
  }
  const Table samples = report.query(
      "SELECT * FROM (SELECT c.device, lag(c.time_ns) OVER (PARTITION BY c.device ORDER BY "
      "c.time_ns) AS since,"
      " c.time_ns, c.value / max(c.value) OVER (PARTITION BY c.device), r.value::BIGINT AS reasons "
      "FROM gpu_samples c JOIN gpu_samples r USING (run_id, device, time_ns) "
      "WHERE c.metric = 'sm_clock_mhz' AND r.metric = 'throttle_reasons' AND c.value > 0) "
      "WHERE since IS NOT NULL AND reasons & $1 <> 0 ORDER BY device, time_ns",
      {kPowerOrHeat});
  std::map<int64_t, std::vector<SlowPeriod>> by_device;
  SlowPeriod slowest;
  int64_t slow_ns = 0;
  int64_t reasons = 0;
  for (const Row& row : samples.rows) {
    const SlowPeriod period{{as_integer(row[1]), as_integer(row[2])}, as_real(row[3])};
    by_device[as_integer(row[0])].push_back(period);
    slowest = period.clock_share < slowest.clock_share ? period : slowest;
    slow_ns += input.steady.length_within(period.time);
    reasons |= as_integer(row[4]);
  }
  const char* reason = (reasons & kHeat) != 0 ? "heat" : "power";
  proposals.push_back(
      {{.finding = {.rule = "throttled",
                    .subject = reason,
                    .title = text("The GPU's clock fell for {}", reason),
                    .detail = text("For {} of the time the SM clock was held down, to as little as "
                                   "{} of its highest.",
                                   input.percent(slow_ns), format_share(slowest.clock_share, 1)),
                    .advice =
                        "Check the cooling and the power limit with `warpglass monitor`. Compare "
                        "timings only between runs with the same clocks.",
                    .evidence = {{"throttled", slow_ns, "ns"},
                                 {"lowest clock", 100 * slowest.clock_share, "%"}}},
        .assumes =
            "the kernels' speed follows the SM clock, which is not so for those bound by DRAM",
        .moment = slowest.time},
       [&input, by_device](Costs& costs) {
         const Timeline& timeline = input.timeline;
         for (Index index = 0; index < count_of(timeline.ops); ++index) {
           const Op& op = timeline.ops[index];
           const auto periods = by_device.find(timeline.devices[timeline.device_of(op)].id);
           if (periods == by_device.end() || timeline.type_of(op).kind != OpType::kKernel) {
             continue;
           }
           const auto period =
               std::ranges::upper_bound(periods->second, op.time.start_ns, {},
                                        [](const SlowPeriod& each) { return each.time.end_ns; });
           if (period != periods->second.end() && period->time.contains(op.time.start_ns)) {
             costs.ops[index].duration_ns *= static_cast<float>(period->clock_share);
           }
         }
       }});
}

}  // namespace warpglass
