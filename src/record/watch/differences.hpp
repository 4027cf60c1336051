// What differed between some steps and the usual ones, in sentences.
#pragma once

#include <deque>

#include "record/watch/judges.hpp"

namespace warpglass {

// Where the host's extra time went, which kernels ran more or less often, and which took longer.
// Each sentence has a space before it.
std::string describe_differences(const Pace& usual, const Pace& now, const Texts& texts);

using CallRange = std::ranges::subrange<std::deque<DriverCall>::const_iterator>;

// The longest call of a step that ends at `end_ns`, or pause between two, if it explains much of
// `lost_ns`.
std::string describe_longest_delay(CallRange calls, int64_t end_ns, int64_t lost_ns,
                                   const Texts& texts);

}  // namespace warpglass
