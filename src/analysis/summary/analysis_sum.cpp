#include "analysis/summary/analysis_sum.hpp"

#include <cmath>

#include "analysis/rules/ranking.hpp"
#include "base/numbers.hpp"
#include "base/projections.hpp"
#include "base/quantile.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

void append(IntervalSet& set, const IntervalSet& later) {
  for (const Interval& time : later.intervals()) {
    set.append(time);
  }
}

// Every stretch lists the same devices, or none where no time of it is analysed.
void add_splits(std::vector<TimeSplit>& sums, const std::vector<TimeSplit>& splits) {
  for (size_t index = 0; index < splits.size(); ++index) {
    if (index == sums.size()) {
      sums.push_back({splits[index].device, splits[index].device_name});
    }
    for (const auto part :
         {&TimeSplit::kernel_ns, &TimeSplit::copy_ns, &TimeSplit::communication_ns,
          &TimeSplit::overlap_ns, &TimeSplit::idle_ns}) {
      sums[index].*part += splits[index].*part;
    }
    auto& causes = sums[index].idle_by_cause;
    std::ranges::transform(causes, splits[index].idle_by_cause, causes.begin(), std::plus());
  }
}

void add_times(std::map<std::string, NamedTime>& sums, const std::vector<NamedTime>& times) {
  for (const NamedTime& time : times) {
    NamedTime& sum = sums[time.name];
    sum = {time.name, sum.count + time.count, sum.total_ns + time.total_ns};
  }
}

template <class T>
std::vector<T> largest_first(const std::map<std::string, T>& sums, int64_t T::* amount) {
  std::vector<T> list = vector_of(sums, [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(list, std::greater(), amount);
  return list;
}

// Only its longer words, since a figure's unit may change with it.
std::string without_figures(const std::string& note) {
  constexpr size_t kShortestWord = 4;
  std::string words;
  for (const std::string& word : split(note, ' ')) {
    words += word.size() >= kShortestWord && std::ranges::none_of(word, is_digit) ? word : "";
  }
  return words;
}

}  // namespace

void AnalysisSum::add(PartialAnalysis part) {
  const Analysis& stretch = part.analysis;
  Analysis& whole = sum_.analysis;
  whole.command = stretch.command;
  whole.range = stretch.range;
  append(whole.window, stretch.window);
  append(whole.steady, stretch.steady);
  for (const auto time : {&Analysis::wall_ns, &Analysis::simulated_ns, &Analysis::unprofiled_ns,
                          &Analysis::steady_unprofiled_ns}) {
    whole.*time += stretch.*time;
  }
  if (stretch.step_ns) {
    steps_ns_.push_back(*stretch.step_ns);
  }
  add_splits(whole.devices, stretch.devices);
  add_splits(whole.steady_devices, stretch.steady_devices);
  add_times(kernel_kinds_, stretch.kernel_kinds);
  add_times(operators_, stretch.operators);
  for (const PathShare& share : stretch.path_shares) {
    path_ns_[{share.kind, share.name}] += share.total_ns;
  }
  add_kernels(stretch);
  add_floor(stretch);
  add_notes(stretch);
  add_predictions(part);
  findings_.add(stretch, part.too_small, part.counted_in != nullptr ? *part.counted_in : stretch);
  sum_.tally += part.tally;
  ++stretches_;
}

void AnalysisSum::add_kernels(const Analysis& stretch) {
  for (const KernelSummary& kernel : stretch.kernels) {
    auto& [sum, most_ns, floor_ns] = kernels_[kernel.name];
    const KernelSummary before = sum;
    if (kernel.total_ns > most_ns) {
      most_ns = kernel.total_ns;
      sum = kernel;
    }
    for (const auto amount : {&KernelSummary::launches, &KernelSummary::total_ns,
                              &KernelSummary::critical_ns, &KernelSummary::settled_ns}) {
      sum.*amount = before.*amount + kernel.*amount;
    }
    floor_ns += kernel.floor_ns.value_or(kernel.total_ns);
  }
}

void AnalysisSum::add_floor(const Analysis& stretch) {
  const Floor floor = stretch.floor.value_or(Floor{.idle_ns = stretch.steady_unprofiled_ns});
  for (const auto part :
       {&Floor::floor_ns, &Floor::busy_above_ns, &Floor::idle_ns, &Floor::unknown_ns,
        &Floor::unexplained_ns, &Floor::unexplained_idle_ns}) {
    floor_.*part += floor.*part;
  }
  most_unexplained_kernels_ = std::max(most_unexplained_kernels_, floor.unexplained_kernels.size());
  std::vector<UnexplainedTime>& kernels = floor_.unexplained_kernels;
  for (const UnexplainedTime& time : floor.unexplained_kernels) {
    const auto known = std::ranges::find(kernels, time.kernel, &UnexplainedTime::kernel);
    if (known == kernels.end()) {
      kernels.push_back(time);
    } else {
      known->excess_ns += time.excess_ns;
    }
  }
}

void AnalysisSum::add_notes(const Analysis& stretch) {
  for (size_t index = 0; index < stretch.caveats.size(); ++index) {
    const std::string& caveat = stretch.caveats[index];
    const bool invalidates = index < stretch.invalidating_warnings;
    notes_.try_emplace(without_figures(caveat), caveat, invalidates).first->second.steady_ns +=
        stretch.steady.length();
  }
}

void AnalysisSum::add_predictions(const PartialAnalysis& part) {
  for (const Prediction& suggestion : part.analysis.suggestions) {
    const auto [sum, is_new] =
        suggestions_.try_emplace(without_figures(suggestion.question), suggestion);
    sum->second.saving_ns += is_new ? 0 : suggestion.saving_ns;
  }
  if (stretches_ == 0) {
    sum_.analysis.predictions = part.analysis.predictions;
    sum_.unanswered = part.unanswered;
    return;
  }
  for (size_t index = 0; index < part.analysis.predictions.size(); ++index) {
    const Prediction& prediction = part.analysis.predictions[index];
    Prediction& sum = sum_.analysis.predictions[index];
    sum.predicted_ns += prediction.predicted_ns;
    sum.saving_ns += prediction.saving_ns;
    if (index < part.unanswered.size() && !part.unanswered[index]) {
      sum.assumes = prediction.assumes;
      sum_.unanswered[index] = nullptr;
    }
  }
}

PartialAnalysis AnalysisSum::finish() {
  Analysis& whole = sum_.analysis;
  whole.step_ns = steps_ns_.empty() ? std::nullopt : std::optional(median(steps_ns_));
  whole.kernel_kinds = largest_first(kernel_kinds_, &NamedTime::total_ns);
  whole.operators = largest_first(operators_, &NamedTime::total_ns);
  for (const auto& [key, total_ns] : path_ns_) {
    whole.path_shares.push_back({key.first, key.second, total_ns});
  }
  std::ranges::stable_sort(whole.path_shares, std::greater(), &PathShare::total_ns);
  whole.floor = floor_.floor_ns > 0 ? std::optional(floor_) : std::nullopt;
  findings_.finish(whole);
  finish_kernels();
  finish_predictions();
  finish_floor();
  finish_notes();
  return std::move(sum_);
}

void AnalysisSum::finish_kernels() {
  std::vector<KernelSummary>& kernels = sum_.analysis.kernels;
  for (auto& [name, kernel] : kernels_) {
    kernel.sum.floor_ns = kernel.sum.floor_ns ? std::optional(kernel.floor_ns) : std::nullopt;
    kernels.push_back(std::move(kernel.sum));
  }
  std::ranges::stable_sort(kernels, std::greater(), &KernelSummary::total_ns);
}

void AnalysisSum::finish_predictions() {
  Analysis& whole = sum_.analysis;
  if (!whole.combined_saving_ns) {
    return;
  }
  const int64_t left_ns = whole.steady_unprofiled_ns - *whole.combined_saving_ns;
  for (Prediction& suggestion : largest_first(suggestions_, &Prediction::saving_ns)) {
    if (is_worth_suggesting(suggestion.saving_ns, left_ns)) {
      suggestion.predicted_ns =
          whole.unprofiled_ns - *whole.combined_saving_ns - suggestion.saving_ns;
      whole.suggestions.push_back(std::move(suggestion));
    }
  }
}

// What only a few stretches leave unexplained leaves the run near its floor.
void AnalysisSum::finish_floor() {
  Analysis& whole = sum_.analysis;
  if (!whole.floor) {
    return;
  }
  Floor& floor = *whole.floor;
  const int64_t left_ns = whole.steady_unprofiled_ns - whole.combined_saving_ns.value_or(0) -
                          sum_of(whole.suggestions, &Prediction::saving_ns);
  std::vector<UnexplainedTime>& kernels = floor.unexplained_kernels;
  std::ranges::stable_sort(kernels, std::greater(), &UnexplainedTime::excess_ns);
  kernels.resize(std::min(kernels.size(), most_unexplained_kernels_));
  constexpr double kNotableShare = 0.15;
  if (floor.unexplained_ns < kNotableShare * left_ns) {
    floor.unexplained_ns = floor.unexplained_idle_ns = 0;
    kernels.clear();
  }
}

// A note stands if it spoils any stretch, or is true of most of the run.
void AnalysisSum::finish_notes() {
  Analysis& whole = sum_.analysis;
  for (const auto& [words, note] : notes_) {
    if (note.invalidates) {
      whole.caveats.insert(whole.caveats.begin(), note.text);
      ++whole.invalidating_warnings;
    } else if (note.steady_ns >= kMostly * whole.steady.length()) {
      whole.caveats.push_back(note.text);
    }
  }
}

}  // namespace warpglass
