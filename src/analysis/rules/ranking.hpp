// Which proposals are worth telling, and in what order.
#pragma once

#include "analysis/predict/predictor.hpp"
#include "analysis/rules/rules.hpp"

namespace warpglass {

// Fills in `findings` and `combined_saving_ns`, and returns the fixes that make up that saving.
std::vector<Fix> rank_findings(Proposals& proposals, Predictor& predictor, Analysis& analysis);

// Fills in `leads` with those that would still pay after these fixes.
void weigh_suggestions(std::vector<Suggestion> suggestions, std::vector<Fix> fixes,
                       Predictor& predictor, Analysis& analysis);

}  // namespace warpglass
