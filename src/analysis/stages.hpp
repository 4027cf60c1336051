// The stages of analyze(). A large report goes through the first once for each stretch.
#pragma once

#include "analysis/analyze.hpp"
#include "analysis/graph/graph.hpp"
#include "analysis/rules/memory_rules.hpp"
#include "analysis/summary/stretch_samples.hpp"
#include "analysis/timeline/stretches.hpp"

namespace warpglass {

// What the analysis of a timeline is told of the whole run.
struct RunContext {
  std::optional<Steps> steps;  // Those that the timeline holds.
  IntervalSet steady_bounds;
  Table sampled_verdicts;
  bool reads_mfu = false;  // That takes a breakdown, which would double a long run's time.
  const StretchSamples* samples = nullptr;
};

// With `keeps_events`, it also gives every idle gap and the whole critical path.
PartialAnalysis analyze_graph(const Report& report, const Timeline& timeline, const Graph& graph,
                              RunContext run, const AnalysisOptions& options, bool keeps_events);

// Adds what is said once of the whole. Of the timeline it needs no events.
Analysis conclude(const Report& report, const Timeline& timeline, PartialAnalysis whole,
                  MemorySteps memory_steps = {});

// Hands the events to `reader`, and frees them.
void hand_over_events(Analysis& analysis, const EventReader& reader);

Analysis analyze_in_one_piece(const Report& report, const Timeline& timeline, const Graph& graph,
                              const AnalysisOptions& options, const EventReader& reader);

Analysis analyze_in_stretches(const Report& report, const StretchedReport& stretched,
                              const AnalysisOptions& options, const EventReader& reader);

// Looks for steps that are slow for a while and, from a stretch of those, says why. `stretched` is
// null unless the report was read that way.
void add_slow_steps(const Report& report, const StretchedReport* stretched,
                    const AnalysisOptions& options, Analysis& analysis);

}  // namespace warpglass
