// Rules about what the host does while the GPU idles.
#include <algorithm>

#include "analysis/kernel/hot_spots.hpp"
#include "analysis/predict/host_time.hpp"
#include "analysis/rules/holding_range.hpp"
#include "analysis/rules/rules.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/units.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

// A finding is not named after what holds less of its cause's time.
constexpr double kFairShare = 0.2;
// What holds this much stands for all of it. The rest is then its callers and callees.
constexpr double kWholeCauseShare = 0.8;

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
     "the other threads' work can leave this process"},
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
    {Cause::kOtherRank, "exposed-communication", "The GPU waits for MPI", "communicates",
     "Overlap the messages with GPU work, send fewer bytes, or see whether one rank arrives late: "
     "analyze all ranks together.",
     "independent work exists to run beside it, and no rank is late"},
    {Cause::kCpu, "cpu-starved", "The GPU waits for CPU work", "computes",
     "Speed that work up, spread it over threads, or move it to the GPU.",
     "the work becomes fast enough to hide behind the GPU's, and the other fixes are made too"},
};

std::string site_phrase(const RepresentativeFrame& site) {
  return site.location ? text("{} at {}", site.function, short_location(*site.location))
                       : site.function;
}

constexpr const char* kFrameworkAdvice =
    "The time is the framework's, beneath that line. Give it fewer, larger operations: batch "
    "them, use its fused forms, or compile them.";

constexpr const char* kSleepAdvice =
    "Remove the pause. If it polls for something, wait on an event or a queue instead.";

// A script's top level has no name that tells anything.
std::string cpu_work_phrase(const std::string& subject, const RepresentativeFrame* site) {
  return subject == "<module>" && site != nullptr && site->location
             ? " at " + short_location(*site->location)
             : " in " + subject;
}

// What a finding may be named after, and how much of the cause's time that holds.
struct Suspect {
  std::string name;
  double share = 0;
  bool is_function = false;
};

// The call or range that covers the most of the idle time, if it covers a fair part.
Suspect heaviest_span(const Timeline& timeline, const Blame& blame) {
  std::map<std::string_view, int64_t> by_name;
  for (const auto& [name, idle_ns] : blame.by_span_name) {
    by_name[timeline.span_names[name]] += idle_ns;
  }
  by_name[""] = static_cast<int64_t>(kFairShare * blame.idle_ns);
  const auto& [name, idle_ns] =
      *std::ranges::max_element(by_name, {}, [](auto& entry) { return entry.second; });
  return {std::string(name), static_cast<double>(idle_ns) / blame.idle_ns};
}

Suspect function_at(const Timeline& timeline, const std::map<int32_t, int64_t>& by_stack,
                    const RepresentativeFrame* site) {
  if (site == nullptr) {
    return {};
  }
  double own_ns = 0;
  double all_ns = 1;
  for (const auto& [stack, weight_ns] : by_stack) {
    const RepresentativeFrame* other = timeline.site_of(stack);
    all_ns += other != nullptr ? weight_ns : 0;
    own_ns += other != nullptr && other->function == site->function ? weight_ns : 0;
  }
  return {site->function, own_ns / all_ns, true};
}

// A finding that is named after some CPU work saves only that work's time.
HostScope scope_of(const RuleInput& input, const Suspect& suspect) {
  if (suspect.is_function) {
    return {.share = suspect.share < kWholeCauseShare ? suspect.share : 1};
  }
  std::vector<bool> matches(input.timeline.range_types.size());
  for (size_t type = 0; type < matches.size(); ++type) {
    matches[type] = input.timeline.family_of(static_cast<Index>(type)) == suspect.name;
  }
  if (std::count(matches.begin(), matches.end(), true) == 0) {
    return {};
  }
  return {vector_of(time_in_ranges(input, matches),
                    [&](const IntervalSet& time) { return time.intersect(input.steady); })};
}

// The saving is that of all I/O, so advice about sleeps alone must cover nearly all of it.
bool is_nearly_all_sleep(const Timeline& timeline, const Blame& blame) {
  constexpr double kNearlyAll = 0.9;
  int64_t asleep_ns = 0;
  for (const auto& [name, idle_ns] : blame.by_span_name) {
    asleep_ns += timeline.is_sleep(name) ? idle_ns : 0;
  }
  return asleep_ns >= kNearlyAll * blame.idle_ns;
}

bool is_wait_for_others(const Timeline& timeline, std::string_view span_name) {
  return std::ranges::any_of(timeline.threads, [&](const HostThread& thread) {
    return std::ranges::any_of(thread.spans, [&](const HostSpan& span) {
      return span.is_elsewhere && timeline.span_names[span.name] == span_name;
    });
  });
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

Proposal proposal_of(const RuleInput& input, const IdleRule& rule, RankedFinding ranked,
                     HostScope scope = {}) {
  return {.ranked = std::move(ranked),
          .fix = [&input, &rule, scope = std::move(scope)](
                     Costs& costs) { remove_host_time(input, rule.cause, scope, costs); },
          .comes_last = rule.cause == Cause::kCpu,
          .is_doubtful = rule.cause == Cause::kCpu};
}

// For what is left once the largest piece of CPU work has been named.
Proposal scattered_work(const RuleInput& input, const IdleRule& rule, const Suspect& largest) {
  const int64_t idle_ns = input.blame(rule.cause).idle_ns;
  return proposal_of(
      input, rule,
      {.finding = {.rule = rule.rule,
                   .subject = std::string(describe(rule.cause)),
                   .title = "The GPU waits for CPU work in several places",
                   .detail =
                       text("The GPU idles {} of the time while the launching thread "
                            "computes, and only {} of its computing is in {}.",
                            input.percent(idle_ns), format_share(largest.share, 1), largest.name),
                   .advice = rule.advice,
                   .evidence = {{"idle", idle_ns, "ns"}}},
       .assumes = rule.assumes});
}

void propose(const RuleInput& input, const IdleRule& rule, Proposals& proposals) {
  const Timeline& timeline = input.timeline;
  const Blame blame = rule.cause == Cause::kLock ? with_all_waits(input, input.blame(rule.cause))
                                                 : input.blame(rule.cause);
  const Suspect span = heaviest_span(timeline, blame);
  const RepresentativeFrame* site = heaviest_site(timeline, blame.by_stack);
  const RepresentativeFrame* worker = heaviest_site(timeline, blame.by_worker_stack);
  std::optional<Interval> moment;
  if (!blame.examples.empty()) {
    std::vector<Interval> examples = blame.examples;
    std::ranges::sort(examples, {}, &Interval::length);
    moment = examples[examples.size() * 3 / 4];
  }
  Finding finding{.rule = rule.rule, .title = rule.title, .advice = rule.advice};
  const char* assumes = rule.assumes;
  const bool waits_for_worker =
      rule.cause == Cause::kCpu && worker != nullptr && is_wait_for_others(timeline, span.name);
  finding.detail =
      text("The GPU idles {} of the time, in {}, while the launching thread {}",
           input.percent(blame.idle_ns), format_counted(std::max<int64_t>(1, blame.gaps), "gap"),
           waits_for_worker ? "waits" : rule.activity);
  const RepresentativeFrame* culprit = worker != nullptr && worker->is_own ? worker : site;
  const bool is_about_workers = culprit != nullptr && culprit == worker;
  const HoldingRange range = find_holding_range(input, rule.cause);
  const std::string& place = span.name.empty() && site == nullptr ? range.name : span.name;
  finding.detail += place.empty() ? "" : " in " + place;
  finding.detail += site == nullptr ? "" : (place.empty() ? " in " : ", in ") + site_phrase(*site);
  finding.detail +=
      worker == nullptr ? "." : text(". Other threads are busy in {}.", site_phrase(*worker));
  const Suspect suspects[] = {
      is_about_workers ? Suspect() : span,
      function_at(timeline, is_about_workers ? blame.by_worker_stack : blame.by_stack, culprit),
      {range.name, range.share}};
  const double least_share = rule.cause == Cause::kCpu ? kFairShare : 0;
  const Suspect* named = std::ranges::find_if(suspects, [&](const Suspect& suspect) {
    return !suspect.name.empty() && suspect.share >= least_share;
  });
  finding.subject = named == std::end(suspects) ? "" : named->name;
  HostScope scope;
  if (finding.subject.empty()) {
    finding.subject = describe(rule.cause);
  } else if (rule.cause == Cause::kCpu) {
    finding.title += cpu_work_phrase(finding.subject, culprit);
    scope = scope_of(input, *named);
    finding.advice =
        culprit != nullptr && culprit->is_in_framework ? kFrameworkAdvice : rule.advice;
  } else if (rule.cause == Cause::kIo && is_nearly_all_sleep(timeline, blame)) {
    finding.title = "The GPU waits while the program sleeps";
    finding.advice = kSleepAdvice;
    assumes = "the program can do without these pauses";
  }
  finding.location = culprit != nullptr ? culprit->location : std::nullopt;
  finding.detail +=
      culprit != nullptr && culprit->is_own && !culprit->location ? kHostLineHint : "";
  finding.evidence = {{"idle", blame.idle_ns, "ns"}, {"gaps", blame.gaps, ""}};
  if (culprit != nullptr) {
    finding.evidence.push_back({"function", culprit->function, ""});
  }
  proposals.push_back(proposal_of(
      input, rule, {.finding = std::move(finding), .assumes = assumes, .moment = moment},
      std::move(scope)));
  if (rule.cause == Cause::kCpu && named != std::end(suspects) && named->share < kWholeCauseShare) {
    proposals.push_back(scattered_work(input, rule, *named));
  }
}

}  // namespace

void propose_for_idle_time(const RuleInput& input, Proposals& proposals) {
  for (const IdleRule& rule : kIdleRules) {
    const Blame& blame = input.blame(rule.cause);
    // With no loop, there is no telling a first compilation from a needless one.
    const bool is_first_compilation = rule.cause == Cause::kCompilation && !input.analysis.steps;
    if (input.share(blame.idle_ns) >= kLeastSign && !is_first_compilation) {
      propose(input, rule, proposals);
    }
  }
}

}  // namespace warpglass
