#include "analysis/timeline/steps.hpp"

#include <algorithm>

#include "analysis/timeline/idle.hpp"
#include "analysis/timeline/step_finding.hpp"
#include "base/projections.hpp"
#include "base/quantile.hpp"
#include "report/store/rows.hpp"

namespace warpglass {
namespace {

// A step is still warming up while it takes this many times the median.
constexpr double kWarmUpFactor = 1.5;
// With this share of the GPU's time in the loop, what follows the loop is shutdown.
constexpr double kWholeProgramShare = 0.9;
// A last check or evaluation weighs more after a short loop, and would not after a long one. So
// this lower share is enough where what follows is only a few steps' work.
constexpr double kShortLoopShare = 2.0 / 3;
constexpr int64_t kShutdownSteps = 5;

// Work that outlasts all of the next two steps' runs in the background, as a persistent kernel
// does. Were its step to wait for it, the later ones would take no time at all.
void leave_out_background_work(const Timeline& timeline, std::vector<IssuedWork>& steps) {
  const auto end_of = [&](Index op) { return timeline.ops[op].time.end_ns; };
  const auto last_end = [&](const IssuedWork& work) {
    return work.last_ops.empty() ? INT64_MAX : end_of(std::ranges::max(work.last_ops, {}, end_of));
  };
  for (ptrdiff_t i = std::ssize(steps) - 3; i >= 0; --i) {
    const int64_t later_ns = std::max(last_end(steps[i + 1]), last_end(steps[i + 2]));
    std::erase_if(steps[i].last_ops, [&](Index op) { return end_of(op) > later_ns; });
  }
}

std::vector<Step> completed_steps(const Timeline& timeline, const IntervalSet& window,
                                  std::span<const Index> calls, std::vector<Interval> hosts) {
  std::vector<IssuedWork> issued;
  for (size_t i = 0; i < hosts.size(); ++i) {
    const bool leads_on =
        i + 1 < hosts.size() && window.length_within({hosts[i].end_ns, hosts[i + 1].start_ns}) >=
                                    hosts[i + 1].start_ns - hosts[i].end_ns;
    hosts[i].end_ns = leads_on ? hosts[i + 1].start_ns : hosts[i].end_ns;
    issued.push_back(timeline.work_of(timeline.among(calls, hosts[i])));
  }
  leave_out_background_work(timeline, issued);
  std::vector<Step> steps;
  steps.reserve(hosts.size());
  for (size_t i = 0; i < hosts.size(); ++i) {
    const Interval host = hosts[i];
    const IssuedWork& work = issued[i];
    const bool is_led_to = i > 0 && steps.back().host.end_ns == host.start_ns;
    int64_t start_ns = i > 0 ? std::max(steps.back().end_ns, host.start_ns) : host.start_ns;
    if (!is_led_to && work.behind != kNone) {
      start_ns = std::max(start_ns, timeline.ops[work.behind].time.end_ns);
    }
    int64_t end_ns = std::max(start_ns, host.end_ns);
    for (const Index op : work.last_ops) {
      end_ns = std::max(end_ns, timeline.ops[op].time.end_ns);
    }
    steps.push_back({{start_ns, end_ns}, host});
  }
  return steps;
}

// A step is held against the later ones of its sort. Compilers and tuners can also strike in the
// second or third step, after a quick first one.
size_t count_warm_up(const Steps& loop, const std::vector<double>& work_ns) {
  constexpr size_t kEarlySteps = 5;
  const std::vector<Step>& steps = loop.steps;
  const auto later = std::span(steps).subspan(steps.size() / 2);
  std::vector<std::vector<int64_t>> lengths(loop.sorts.size());
  for (const Step& step : later) {
    lengths[step.sort].push_back(step.length());
  }
  const std::vector<int64_t> by_sort = vector_of(lengths, [](auto& each) { return median(each); });
  const auto of_any_ns = static_cast<double>(median(vector_of(later, &Interval::length)));
  const auto usual_ns = [&](size_t index) {
    const size_t sort = steps[index].sort;
    if (!lengths[sort].empty()) {
      return static_cast<double>(by_sort[sort]);
    }
    // A lone prefill is long for its work. A lone step of any other sort holds a tuner's trials.
    return of_any_ns + (loop.sorts[sort].name == kPrefillSort ? work_ns[index] : 0);
  };
  size_t warm_up = 0;
  for (size_t i = 0; i < steps.size() / 2 && (i == warm_up || i < kEarlySteps); ++i) {
    if (steps[i].length() > kWarmUpFactor * usual_ns(i) && (i == warm_up || i < steps.size() / 5)) {
      warm_up = i + 1;
    }
  }
  return warm_up;
}

// What happens early in the loop and never again is warm-up, however far in it lies: the loading of
// code, the wait with which a benchmark starts its clock, or a pause that outlasts all later steps.
size_t count_settling(const SettlingCalls& calls, const std::vector<Step>& steps) {
  const size_t early = steps.size() / 4;
  size_t settled = 0;
  int64_t later_ns = sum_of(steps, &Interval::length);
  for (size_t i = 0; i < early; ++i) {
    later_ns -= steps[i].length();
    settled = steps[i].length() > later_ns ? i + 1 : settled;
  }
  const auto host_start = [](const Step& step) { return step.host.start_ns; };
  for (const std::vector<int64_t>& starts_ns : calls) {
    // What follows the loop falls to its last step.
    const auto after = std::ranges::lower_bound(starts_ns, steps.back().host.start_ns);
    if (after != starts_ns.begin()) {
      const size_t begun =
          std::ranges::upper_bound(steps, after[-1], {}, host_start) - steps.begin();
      settled = begun <= early ? std::max(settled, begun) : settled;
    }
  }
  return settled;
}

// Fills in the sorts' figures, and puts them in order.
void measure_sorts(Steps& loop) {
  std::vector<std::vector<int64_t>> lengths(loop.sorts.size());
  for (const Step& step : loop.steady()) {
    lengths[step.sort].push_back(step.length());
  }
  std::vector<StepSort> sorts;
  for (size_t sort = 0; sort < lengths.size(); ++sort) {
    const std::vector<int64_t>& ns = lengths[sort];
    sorts.push_back({loop.sorts[sort].name, std::ssize(ns), sum_of(ns, std::identity()), median(ns),
                     quantile(ns, 0.25), quantile(ns, 0.75), quantile(ns, 0.99)});
  }
  std::ranges::stable_sort(sorts, std::greater(), [](const StepSort& sort) {
    return std::tuple(sort.count > 0, sort.name != kOddSort, sort.total_ns);
  });
  std::swap(sorts, loop.sorts);
  for (Step& step : loop.steps) {
    step.sort = loop.sort_named(sorts[step.sort].name);
  }
}

// What a first step does differently makes no sort.
void forget_sorts_if_alike(Steps& loop) {
  const auto is_like_last = [&](const Step& step) { return step.sort == loop.steps.back().sort; };
  const bool has_prefill = std::ranges::count(loop.sorts, kPrefillSort, &StepSort::name) > 0;
  if (!has_prefill && std::ranges::all_of(loop.steady(), is_like_last)) {
    loop.sorts = {{std::string(kOnlySort)}};
    for (Step& step : loop.steps) {
      step.sort = 0;
    }
  }
}

// A few unlike stretches that happen to begin with the same kernel are no loop.
bool is_chance_pattern(const Steps& loop) {
  constexpr size_t kFewSteps = 8;
  constexpr int64_t kUnlikeFactor = 3;
  const std::vector<int64_t> lengths = vector_of(loop.steady(), &Interval::length);
  return !loop.by_range && lengths.size() < kFewSteps &&
         quantile(lengths, 0.75) > kUnlikeFactor * quantile(lengths, 0.25);
}

std::optional<Loop> find_loop(const Timeline& timeline, const IntervalSet& window,
                              const Launches& launches) {
  const auto& [process, calls] = launches;
  const ProcessRanges ranges(timeline, window, process, calls);
  const RangeTally tally = ranges.tally();
  const RangeTally::Family* family = choose_family(tally);
  if (!calls.empty() && (family == nullptr || is_doubtful(*family))) {
    std::optional<Loop> pattern = own_loop_by_pattern(timeline, calls);
    if (pattern && (family == nullptr || yields_to_pattern(*family, std::ssize(pattern->hosts)))) {
      return pattern;
    }
  }
  return family != nullptr ? ranges.loop_named(*family->name) : std::nullopt;
}

std::optional<Steps> steps_of(const Timeline& timeline, const IntervalSet& window,
                              const Launches& launches) {
  const std::optional<Loop> found = find_loop(timeline, window, launches);
  if (!found) {
    return std::nullopt;
  }
  Steps loop{timeline.processes[launches.process].id, found->name, found->is_by_range(),
             steps_of_loop(timeline, window, launches.calls, *found)};
  const StepWorks works = read_step_works(timeline, launches.calls, loop.steps);
  return settle_steps(timeline, window, works, settling_calls(timeline, kAllTime), std::move(loop));
}

}  // namespace

IntervalSet issuing_window(const Timeline& timeline) {
  if (timeline.analysed_spans.empty()) {
    return IntervalSet({timeline.time});
  }
  return IntervalSet(vector_of(timeline.analysed_spans, [&](const AnalysedSpan& span) {
    return Interval{timeline.calls[span.begin].time.start_ns, timeline.calls[span.end].time.end_ns};
  }));
}

std::vector<Launches> launches_by_process(const Timeline& timeline, const IntervalSet& window) {
  std::vector<Launches> all(timeline.processes.size());
  for (Index call = 0; call < count_of(timeline.calls); ++call) {
    if (!timeline.ops_of(call).empty() && window.contains(timeline.calls[call].time.start_ns)) {
      const Index process = timeline.process_of(timeline.calls[call]);
      all[process].process = process;
      all[process].calls.push_back(call);
    }
  }
  std::erase_if(all, [](const Launches& launches) { return launches.calls.empty(); });
  std::ranges::stable_sort(all, std::greater(),
                           [](const Launches& launches) { return launches.calls.size(); });
  if (all.empty() && !timeline.threads.empty() && !window.empty()) {
    const auto ranges = [](const HostThread& thread) { return thread.ranges.size(); };
    all.push_back({std::ranges::max_element(timeline.threads, {}, ranges)->process});
  }
  return all;
}

std::span<const Index> main_stretch(const Timeline& timeline, std::span<const Index> calls) {
  std::span<const Index> best;
  int64_t best_ns = -1;
  int64_t gpu_ns = 0;
  size_t first = 0;
  for (size_t at = 0; at < calls.size(); ++at) {
    for (Index call = at == 0 ? calls[0] : calls[at - 1] + 1; call < calls[at]; ++call) {
      if (loads_code(timeline, call)) {
        first = at;
        gpu_ns = 0;
      }
    }
    for (const Index op : timeline.ops_of(calls[at])) {
      gpu_ns += timeline.ops[op].time.length();
    }
    if (gpu_ns >= best_ns) {
      best_ns = gpu_ns;
      best = calls.subspan(first, at + 1 - first);
    }
  }
  return best;
}

// A compiler that times its candidates can launch more than the program does, and in loops of its
// own. The program's loop is then the one that runs once the code is loaded. Where the whole run
// has that same loop, the loads are inside it, and a fault.
std::optional<Loop> own_loop_by_pattern(const Timeline& timeline, std::span<const Index> calls) {
  std::optional<Loop> whole = loop_by_pattern(timeline, calls);
  const std::span<const Index> stretch = main_stretch(timeline, calls);
  if (!compiles_until(timeline, timeline.calls[stretch.front()].time.start_ns)) {
    return whole;
  }
  std::optional<Loop> late = loop_by_pattern(timeline, stretch);
  return late && !(whole && is_about(whole->launches, late->launches)) ? late : whole;
}

std::vector<Step> steps_of_loop(const Timeline& timeline, const IntervalSet& window,
                                std::span<const Index> calls, const Loop& loop) {
  std::vector<Step> steps = completed_steps(timeline, window, calls, loop.hosts);
  // A profiler opens one more step as it stops, and in a part of a report a host that runs ahead
  // has begun steps whose GPU work lies beyond it.
  while (!steps.empty() && !calls.empty() && timeline.among(calls, steps.back().host).empty()) {
    steps.pop_back();
  }
  // `diagnose` ends its timeline inside a launch, which makes that step seem longer.
  if (steps.size() > kLeastSteps && !calls.empty()) {
    const Call& last = timeline.calls[timeline.among(calls, steps.back().host).back()];
    if (last.time.end_ns >= steps.back().end_ns &&
        timeline.threads[last.thread].is_profilers(last.time)) {
      steps.pop_back();
    }
  }
  return steps;
}

SettlingCalls settling_calls(const Timeline& timeline, Interval time) {
  SettlingCalls found;
  for (Index index = 0; index < count_of(timeline.calls); ++index) {
    const Call& call = timeline.calls[index];
    const bool waits = timeline.type_of(call).category == CallCategory::kDeviceWait;
    if (time.contains(call.time.start_ns) && (waits || loads_code(timeline, index))) {
      found[waits ? 1 : 0].push_back(call.time.start_ns);
    }
  }
  return found;
}

std::optional<Steps> settle_steps(const Timeline& timeline, const IntervalSet& window,
                                  const StepWorks& works, const SettlingCalls& settling,
                                  Steps loop) {
  if (loop.steps.size() < (is_profiler_step(loop.name) ? 1U : 2U)) {
    return std::nullopt;
  }
  for (size_t index = 0; index < loop.steps.size(); ++index) {
    loop.steps[index].id = static_cast<int64_t>(index) + 1;
  }
  loop.warm_up = std::max(count_warm_up(loop, sort_steps(timeline, works, loop)),
                          count_settling(settling, loop.steps));
  forget_sorts_if_alike(loop);
  measure_sorts(loop);
  loop.start_up_ns = window.length_within({window.intervals()[0].start_ns, loop.steps[0].start_ns});
  loop.warm_up_ns = sum_of(std::span(loop.steps).first(loop.warm_up), &Interval::length);
  return is_chance_pattern(loop) ? std::nullopt : std::optional(std::move(loop));
}

std::optional<Steps> find_steps(const Timeline& timeline) {
  const IntervalSet window = issuing_window(timeline);
  const std::vector<Launches> all = launches_by_process(timeline, window);
  return all.empty() ? std::nullopt : steps_of(timeline, window, all.front());
}

std::vector<Steps> find_all_steps(const Timeline& timeline) {
  const IntervalSet window = issuing_window(timeline);
  std::vector<Steps> loops;
  for (const Launches& launches : launches_by_process(timeline, window)) {
    if (std::optional<Steps> loop = steps_of(timeline, window, launches)) {
      loops.push_back(std::move(*loop));
    }
  }
  return loops;
}

std::vector<Steps> read_steps(const Database& report, Interval time) {
  std::vector<Steps> loops;
  for_each_row(
      report,
      "SELECT process_id, start_ns, end_ns, host_start_ns, host_end_ns, number, sort, name, "
      "found_by = 'range' FROM stored.steps WHERE $1 <= start_ns AND start_ns <= end_ns AND "
      "end_ns <= $2",
      [&](const Batch& batch, size_t row) {
        const auto at = [&](size_t column) { return batch.integer(row, column); };
        if (loops.empty() || loops.back().process_id != at(0)) {
          loops.push_back({at(0), std::string(batch.text(row, 7)), at(8) != 0});
        }
        Steps& loop = loops.back();
        loop.steps.push_back(
            {{at(1), at(2)}, {at(3), at(4)}, at(5), loop.sort_named(batch.text(row, 6))});
      },
      {time.start_ns, time.end_ns});
  std::ranges::for_each(loops, measure_sorts);
  return loops;
}

std::optional<Steps> steps_within(const Steps& loop, Interval time) {
  const auto first = std::ranges::upper_bound(loop.steps, time.start_ns, {}, &Step::end_ns);
  const auto last =
      std::ranges::lower_bound(first, loop.steps.end(), time.end_ns, {}, &Step::start_ns);
  const auto steady = std::max(first, loop.steps.begin() + static_cast<ptrdiff_t>(loop.warm_up));
  if (steady >= last) {
    return std::nullopt;
  }
  Steps some{loop.process_id, loop.name, loop.by_range, {first, last}};
  some.warm_up = steady - first;
  some.sorts = loop.sorts;
  measure_sorts(some);
  return some;
}

WorkAroundLoop work_around(const Timeline& timeline, Interval loop, Interval time) {
  WorkAroundLoop work;
  for (const Op& op : timeline.ops) {
    if (!time.contains(op.time.start_ns)) {
      continue;
    }
    if (!work.active) {
      work.active = {op.call == kNone ? op.time.start_ns : timeline.calls[op.call].time.start_ns,
                     0};
    }
    work.active->end_ns = std::max(work.active->end_ns, op.time.end_ns);
    // Loading the data and fetching the result can outweigh a short loop, and are no part of it.
    if (!timeline.type_of(op).is_copy() || loop.contains(op.time.start_ns)) {
      const int64_t within_ns = shared_length(op.time, loop);
      work.within_ns += within_ns;
      (op.time.end_ns <= loop.start_ns ? work.before_ns : work.after_ns) +=
          op.time.length() - within_ns;
    }
  }
  work.tuning_before =
      tuning_within(timeline, {time.start_ns, std::min(time.end_ns, loop.start_ns)});
  return work;
}

IntervalSet steady_bounds(const WorkAroundLoop& work, const Steps* steps, bool is_range) {
  const IntervalSet always({kAllTime});
  if (!work.active) {
    return steps && !is_range
               ? IntervalSet({{steps->steady().front().start_ns, steps->steps.back().end_ns}})
               : always;
  }
  Interval active = *work.active;
  IntervalSet warm_up;
  if (steps) {
    const Interval loop = time_of(steps->steps);
    warm_up.append({loop.start_ns, steps->steady().front().start_ns});
    int64_t gpu_ns = work.before_ns + work.within_ns + work.after_ns;
    if (work.within_ns >= gpu_ns / 2 || work.tuning_before.is_tuning()) {
      active.start_ns = loop.start_ns;
      gpu_ns -= work.before_ns;
    }
    const bool ends_soon =
        work.after_ns <= kShutdownSteps * (work.within_ns / std::ssize(steps->steps));
    if (work.within_ns >= (ends_soon ? kShortLoopShare : kWholeProgramShare) * gpu_ns) {
      active.end_ns = loop.end_ns;
    }
  }
  return (is_range ? always : IntervalSet({active})).subtract(warm_up);
}

IntervalSet find_steady_bounds(const Timeline& timeline, const std::optional<Steps>& steps,
                               bool is_range) {
  if (timeline.chosen) {
    return IntervalSet({timeline.chosen->time});
  }
  const Interval loop = steps ? time_of(steps->steps) : Interval{};
  return steady_bounds(work_around(timeline, loop, kAllTime), steps ? &*steps : nullptr, is_range);
}

}  // namespace warpglass
