// Whether reports are the ranks of one job. A folder may well hold those of several runs.
#pragma once

#include "analysis/ranks/matching.hpp"

namespace warpglass {

// Fails where they cannot be, or where nothing suggests that they are.
void require_one_job(std::span<const RankSummary> ranks);

// Sentences on what still speaks against it.
std::vector<std::string> doubts_of_one_job(std::span<const RankSummary> ranks,
                                           const Matching& matching);

}  // namespace warpglass
