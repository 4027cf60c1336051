// Instruments: report/kernels/formula.cpp
#include "report/kernels/formula.hpp"
#include "target.hpp"

void warpglass::fuzz(std::string_view input) {
  metrics_in(input);
  evaluate_formula(input, [](const MetricUse& use) {
    return use.optional ? std::nullopt : std::optional<double>(use.name.size() - 1);
  });
}
