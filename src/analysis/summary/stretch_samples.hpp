// Most of a long run is one loop, in whose stretches the rules and their simulations would find the
// same again and again. So a few stretches are analysed first. Every stretch is then measured, and
// one that spends its time as a sample does takes that one's findings and floors, in proportion to
// its length. Any other is analysed in full, so what happens only late in a run is still found.
#pragma once

#include "analysis/summary/analysis_sum.hpp"

namespace warpglass {

// The indices of those to analyse first, among `count` stretches. A few stretches have none.
std::vector<size_t> choose_samples(size_t count);

// The time and number of the calls, by name.
std::vector<NamedTime> sum_calls(const Timeline& timeline);

// Once it is filled, any thread may use it.
class StretchSamples {
 public:
  void add(PartialAnalysis sample);

  // `measured` has its time split, critical path, kernels and calls. This adds what rules and
  // simulations give, from the nearest sample. Where none is near, it returns false and changes
  // nothing. The result points into this object.
  bool complete(PartialAnalysis& measured) const;

 private:
  std::vector<PartialAnalysis> samples_;
};

}  // namespace warpglass
