// Adds up the analyses of a run's stretches, which share no moment.
#pragma once

#include <exception>

#include "analysis/summary/finding_sum.hpp"
#include "analysis/summary/summaries.hpp"

namespace warpglass {

// Without what is said once of the whole run: its limit, its memory, and most of its notes.
struct PartialAnalysis {
  Analysis analysis;
  EventTally tally;
  std::vector<RankedFinding> too_small;  // As in ChosenFixes.
  // For each what-if question, null or why this timeline could not answer it.
  std::vector<std::exception_ptr> unanswered;
  // These two are for stretch_samples.hpp.
  std::vector<NamedTime> calls;
  const Analysis* counted_in = nullptr;  // The sample whose findings it has, if not its own.
};

class AnalysisSum {
 public:
  // In order of time.
  void add(PartialAnalysis part);

  bool is_empty() const { return stretches_ == 0; }
  bool has_steady_time() const { return !sum_.analysis.steady.empty(); }

  // It has no `steps`, since each stretch knows only its own.
  PartialAnalysis finish();

 private:
  struct KernelSum {
    KernelSummary sum;     // Its verdict is from the stretch where it takes the most time.
    int64_t most_ns = -1;  // That time.
    int64_t floor_ns = 0;
  };
  struct Note {
    std::string text;
    bool invalidates = false;
    int64_t steady_ns = 0;  // Of the stretches that have it.
  };

  void add_kernels(const Analysis& stretch);
  void add_floor(const Analysis& stretch);
  void add_notes(const Analysis& stretch);
  void add_predictions(const PartialAnalysis& part);
  void finish_kernels();
  void finish_floor();
  void finish_notes();
  void finish_predictions();

  size_t stretches_ = 0;
  PartialAnalysis sum_;
  FindingSum findings_;
  std::map<std::string, KernelSum> kernels_;
  std::map<std::string, NamedTime> kernel_kinds_;
  std::map<std::string, NamedTime> operators_;
  std::map<std::pair<PathSegment::Kind, std::string>, int64_t> path_ns_;
  std::map<std::string, Prediction> suggestions_;
  std::map<std::string, Note> notes_;  // By their words without the figures.
  std::vector<int64_t> steps_ns_;
  Floor floor_;
  size_t most_unexplained_kernels_ = 0;  // That any stretch names.
};

}  // namespace warpglass
