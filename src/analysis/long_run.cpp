// The analysis of a run that is too large to hold, a stretch of steps at a time.
#include "analysis/rules/sampled_verdicts.hpp"
#include "analysis/stages.hpp"
#include "analysis/summary/slow_steps.hpp"
#include "analysis/timeline/loading.hpp"
#include "analysis/timeline/run_steps.hpp"
#include "analysis/timeline/steps.hpp"

namespace warpglass {
namespace {

// Growth is judged by quarters of the loop, and the steps that are read must be well within one.
constexpr size_t kMemoryStepsIn = 8;

// Between sampled stretches lie steps that were not read, so only the loop's last stretch counts.
MemorySteps choose_memory_steps(std::span<const Step> steps, std::span<const Interval> times,
                                EventLimit limit) {
  if (!limit.only_samples) {
    return {.read = steps.size() / std::max(kMemoryStepsIn, times.size()) + 1};
  }
  const auto after =
      std::ranges::lower_bound(times.subspan(1), steps.back().end_ns, {}, &Interval::start_ns);
  const auto first = std::ranges::lower_bound(steps, after[-1].start_ns, {}, &Step::start_ns);
  return {.judged = std::max<size_t>(1, steps.end() - first)};
}

// A part keeps the steps of the whole report.
RunSteps steps_of_part(const Report& report, const StretchedReport& stretched,
                       const std::string& range) {
  const Interval time = stretched.part()->time;
  RunSteps run{.loops = range.empty() ? read_steps(report, time) : std::vector<Steps>(),
               .has_main_loop = true};
  if (run.loops.empty()) {
    run = find_run_steps(stretched, range);
  }
  run.steady_bounds = IntervalSet({time});
  return run;
}

// Empty for a stretch that does not hold the range.
std::optional<PartialAnalysis> analyze_stretch(const StretchedReport& stretched, Interval time,
                                               RunContext run, const AnalysisOptions& options,
                                               bool keeps_events) {
  const Stretch stretch(stretched, time);
  const Timeline timeline = load_timeline(stretch, options.range);
  if (timeline.analysed_spans.empty() && !options.range.empty()) {
    return std::nullopt;
  }
  return analyze_graph(stretch.report, timeline, build_graph(timeline), std::move(run), options,
                       keeps_events);
}

// With nothing steady to go by, a stretch takes all its idle time for start-up.
void call_it_shutdown(Analysis& analysis) {
  for (TimeSplit& device : analysis.devices) {
    std::swap(device.idle_by_cause[static_cast<size_t>(Cause::kStartUp)],
              device.idle_by_cause[static_cast<size_t>(Cause::kShutdown)]);
  }
  for (IdleGap& gap : analysis.gaps) {
    gap.cause = Cause::kShutdown;
  }
}

}  // namespace

Analysis analyze_in_stretches(const Report& report, const StretchedReport& stretched,
                              const AnalysisOptions& options, const EventReader& reader) {
  RunSteps run = stretched.part() ? steps_of_part(report, stretched, options.range)
                                  : find_run_steps(stretched, options.range);
  const Steps* loop = run.main_loop();
  const std::vector<Interval> times =
      loop != nullptr ? stretched.cut(loop->steady()) : stretched.cut();
  const Table verdicts = read_sampled_verdicts(report);
  const auto analyze_at = [&](size_t index, const StretchSamples* samples, bool keeps_events) {
    return analyze_stretch(
        stretched, times[index],
        {.steps = loop != nullptr ? steps_within(*loop, times[index]) : std::nullopt,
         .steady_bounds = run.steady_bounds,
         .sampled_verdicts = verdicts,
         .samples = samples},
        options, keeps_events);
  };
  const int64_t events_each = stretched.median_events(times);
  // A question can be about anything in a stretch, and untraced steps calibrate only their own.
  const bool may_sample = options.what_if.empty() && !stretched.catalog().timeline.untraced;
  const std::vector<size_t> sampled = choose_samples(may_sample ? times.size() : 0);
  StretchSamples samples;
  stretched.for_each(
      sampled.size(), [&](size_t at) { return analyze_at(sampled[at], nullptr, false); },
      [&](size_t, std::optional<PartialAnalysis> part) {
        if (part) {
          samples.add(std::move(*part));
        }
      },
      events_each);

  AnalysisSum sum;
  const auto read = [&](size_t index) { return analyze_at(index, &samples, reader != nullptr); };
  const auto take = [&](size_t, std::optional<PartialAnalysis> part) {
    if (part) {
      if (part->analysis.steady.empty() && sum.has_steady_time()) {
        call_it_shutdown(part->analysis);
      }
      hand_over_events(part->analysis, reader);
      sum.add(std::move(*part));
    }
  };
  stretched.for_each(times.size(), read, take, events_each);
  if (sum.is_empty()) {
    fail_to_find_range(report, options.range);
  }
  PartialAnalysis whole = sum.finish();
  whole.analysis.part = stretched.part() ? stretched.part()->name : "";
  MemorySteps memory_steps;
  if (loop != nullptr) {
    memory_steps = choose_memory_steps(loop->steps, times, options.limit);
    whole.analysis.steps = std::move(run.loops.front());
  }
  Analysis analysis =
      conclude(stretched.report(), stretched.catalog().timeline, std::move(whole), memory_steps);
  add_slow_steps(report, &stretched, options, analysis);
  return analysis;
}

void add_slow_steps(const Report& report, const StretchedReport* stretched,
                    const AnalysisOptions& options, Analysis& analysis) {
  std::optional<SlowSteps> slow = analysis.steps && !options.limit.only_samples
                                      ? find_slow_steps(*analysis.steps)
                                      : std::nullopt;
  if (!slow) {
    return;
  }
  std::optional<StretchedReport> own;
  const StretchedReport& source =
      stretched != nullptr ? *stretched : own.emplace(report, options.limit);
  const Interval first =
      source.widen({slow->time.start_ns, slow->time.start_ns}, 0, source.stretch_events());
  std::optional<Steps> steps =
      steps_within(*analysis.steps, {first.start_ns, std::min(first.end_ns, slow->time.end_ns)});
  if (steps) {
    const Interval time{steps->steps.front().start_ns, steps->steps.back().end_ns};
    if (const auto there = analyze_stretch(source, time, {std::move(steps), IntervalSet({time})},
                                           {.range = options.range}, false)) {
      slow->cause = describe_growth(analysis, there->analysis);
    }
  }
  analysis.caveats.push_back(describe(*slow));
  analysis.slow_steps = std::move(slow);
}

}  // namespace warpglass
