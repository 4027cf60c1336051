// How long the program would take with no profiler, and with fixes.
#pragma once

#include "analysis/graph/model.hpp"
#include "analysis/graph/simulator.hpp"
#include "analysis/predict/overhead.hpp"

namespace warpglass {

class Predictor {
 public:
  // Fills in `simulated_ns`, `unprofiled_ns`, `steady_unprofiled_ns` and `step_ns`.
  Predictor(const Model& model, Analysis& analysis);

  // The analysed time with these fixes made.
  int64_t predict(std::span<const Fix> fixes);

  // Whether the fix would save `least_ns` even if the profiler cost as much as it can have.
  bool surely_saves(const Fix& fix, double saving_ns, double least_ns, double steady_ns);

 private:
  double bare_step_ns(const Steps& steps, const Calibration& calibration) const;
  int64_t simulated_length(Interval time) const;

  const Model& model_;
  Simulator simulator_;
  Costs unprofiled_;
  Costs changed_;
};

}  // namespace warpglass
