// The bytes that pass between L2 and each SM in a cycle, as measured on an H100. Other chips are
// taken to be alike, so their totals grow with their SMs.
#pragma once

namespace warpglass {

struct L2Rates {
  double read_bytes;
  double written_bytes;
};

// Counters give their percentages against these.
constexpr L2Rates kL2Peak = {32, 14.4};
// A well-written kernel usually gets these.
constexpr L2Rates kL2Attained = {21, 10};

}  // namespace warpglass
