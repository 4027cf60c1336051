#include "analysis/summary/finding_sum.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"

namespace warpglass {
namespace {

bool have_same_line(const Finding& a, const Finding& b) {
  return a.location && b.location && a.location->file == b.location->file &&
         a.location->line == b.location->line;
}

// From the surest down. Which of two calls or kernels a finding is named after can change by
// chance.
using Likeness = bool (*)(const RankedFinding&, const RankedFinding&);
constexpr Likeness kLikenesses[] = {
    [](const RankedFinding& a, const RankedFinding& b) {
      return a.finding.subject == b.finding.subject && have_same_line(a.finding, b.finding);
    },
    [](const RankedFinding& a, const RankedFinding& b) {
      return a.finding.subject == b.finding.subject;
    },
    [](const RankedFinding& a, const RankedFinding& b) {
      return !a.is_of_own_kernel && have_same_line(a.finding, b.finding);
    },
    [](const RankedFinding& a, const RankedFinding& b) {
      return !a.is_of_own_kernel && !b.is_of_own_kernel;
    }};

std::string name_of(const Analysis& stretch) {
  if (stretch.steps) {
    return text("steps {} to {}", stretch.steps->steady().front().id,
                stretch.steps->steps.back().id);
  }
  const std::vector<Interval>& times = stretch.steady.intervals();
  return text("the {} from {}", format_duration(times.back().end_ns - times.front().start_ns),
              format_duration(times.front().start_ns));
}

}  // namespace

void FindingSum::add(const Analysis& stretch, std::span<const RankedFinding> too_small,
                     const Analysis& counted_in) {
  if (stretch.steady.empty()) {
    return;
  }
  ++stretches_;
  const std::string place = name_of(counted_in);
  combined_ns_ += stretch.combined_saving_ns.value_or(0);
  std::vector<std::pair<const RankedFinding*, bool>> left;
  left.reserve(stretch.findings.size() + too_small.size());
  for (const RankedFinding& ranked : stretch.findings) {
    left.emplace_back(&ranked, true);
  }
  for (const RankedFinding& ranked : too_small) {
    left.emplace_back(&ranked, false);
  }
  for (const Likeness are_alike : kLikenesses) {
    std::erase_if(left, [&](const auto& each) {
      const RankedFinding& ranked = *each.first;
      const auto sum = std::ranges::find_if(sums_, [&](const Sum& other) {
        return other.last_stretch != stretches_ &&
               other.largest.finding.rule == ranked.finding.rule &&
               are_alike(other.largest, ranked);
      });
      if (sum != sums_.end()) {
        add_to(*sum, ranked, stretch, place, each.second);
      }
      return sum != sums_.end();
    });
  }
  for (const auto& [ranked, was_told] : left) {
    add_to(sums_.emplace_back(), *ranked, stretch, place, was_told);
  }
}

void FindingSum::add_to(Sum& sum, const RankedFinding& ranked, const Analysis& stretch,
                        const std::string& place, bool was_told) {
  const int64_t saving_ns = ranked.finding.saving_ns.value_or(0);
  if (sum.stretches++ == 0 || ranked.finding.saving_ns > sum.largest.finding.saving_ns) {
    sum.largest = ranked;
    sum.place = place;
  }
  const SavingRange range = ranked.range.value_or(SavingRange{saving_ns, saving_ns});
  sum.last_stretch = stretches_;
  sum.saving_ns += saving_ns;
  sum.told_ns += was_told && saving_ns >= ranked.least_share * stretch.base_ns() ? saving_ns : 0;
  sum.range = {sum.range.least_ns + range.least_ns, sum.range.most_ns + range.most_ns};
}

RankedFinding FindingSum::finding_of(const Sum& sum, const Analysis& whole) const {
  RankedFinding ranked = sum.largest;
  if (ranked.finding.saving_ns) {
    ranked.finding.saving_ns = sum.saving_ns;
    ranked.predicted_ns = whole.unprofiled_ns - sum.saving_ns;
    ranked.range = sum.range;
  }
  if (stretches_ > 1) {
    ranked.finding.detail +=
        text(" These figures are for {}; the saving is for the whole run.", sum.place);
    ranked.finding.evidence.push_back({"counted in", sum.place, ""});
  }
  return ranked;
}

void FindingSum::finish(Analysis& whole) const {
  const auto is_large = [&](const Sum& sum) {
    return sum.saving_ns >= sum.largest.least_share * whole.base_ns();
  };
  const bool needs_work = std::ranges::any_of(
      sums_, [&](const Sum& sum) { return sum.saving_ns > 0 && is_large(sum); });
  whole.findings.clear();
  // Where a stretch and the run disagree on a finding, its saving there is small and simply adds.
  int64_t combined_ns = combined_ns_;
  int64_t largest_ns = 0;
  int64_t all_ns = 0;
  for (const Sum& sum : sums_) {
    combined_ns += (is_large(sum) ? sum.saving_ns : 0) - sum.told_ns;
    if (is_large(sum) || (needs_work && sum.largest.is_of_own_kernel)) {
      whole.findings.push_back(finding_of(sum, whole));
      largest_ns = std::max(largest_ns, sum.saving_ns);
      all_ns += sum.saving_ns;
    }
  }
  std::ranges::stable_sort(whole.findings, std::greater(),
                           [](const RankedFinding& ranked) { return ranked.finding.saving_ns; });
  const int64_t most_ns = whole.findings.size() == 1
                              ? all_ns
                              : whole.base_ns() - (whole.floor ? whole.floor->floor_ns : 0);
  whole.combined_saving_ns =
      needs_work ? std::optional(std::max(largest_ns, std::min(combined_ns, most_ns)))
                 : std::nullopt;
}

}  // namespace warpglass
