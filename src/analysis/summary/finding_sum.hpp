// Adds up the findings of a run's stretches.
//
// A fix saves the sum of what it saves in each stretch, also where that alone was too little to
// tell, and the sum is held to the same least share as in one piece. A finding's sentences and
// evidence count events, so they stay those of the stretch where it saves the most, and say so.
#pragma once

#include "analysis/results.hpp"

namespace warpglass {

class FindingSum {
 public:
  // The findings' sentences count the events of `counted_in`.
  void add(const Analysis& stretch, std::span<const RankedFinding> too_small,
           const Analysis& counted_in);

  // Fills in `findings` and `combined_saving_ns`, once the times of `whole` are summed.
  void finish(Analysis& whole) const;

 private:
  struct Sum {
    RankedFinding largest;
    std::string place;  // The stretch that it is from.
    int64_t stretches = 0;
    size_t last_stretch = 0;
    int64_t saving_ns = 0;
    int64_t told_ns = 0;  // The part of that in stretches whose combined saving holds it.
    SavingRange range;
  };

  void add_to(Sum& sum, const RankedFinding& ranked, const Analysis& stretch,
              const std::string& place, bool was_told);
  RankedFinding finding_of(const Sum& sum, const Analysis& whole) const;

  std::vector<Sum> sums_;
  size_t stretches_ = 0;
  int64_t combined_ns_ = 0;
};

}  // namespace warpglass
