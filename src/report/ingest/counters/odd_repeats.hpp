// Whether the repeats of a kernel, each of which gave one pass, did the same work.
#pragma once

#include <map>
#include <set>

#include "journal/counter_records.hpp"

namespace warpglass {

// The passes that differ from the first, which gave the duration and so is part of every rate.
std::set<uint32_t> odd_repeats(std::map<uint32_t, RangeFacts> by_pass);

}  // namespace warpglass
