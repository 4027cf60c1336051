// What recording added to the program's time.
//
// Some of it the profiler reported itself. The rest is spread over the host's issuing of work and
// the GPU's pauses between operations, and is known only where the same loop was also timed with
// tracing off: each loses the share that makes the loop's simulation take that time.
#pragma once

#include "analysis/graph/model.hpp"
#include "analysis/graph/simulator.hpp"

namespace warpglass {

struct Calibration {
  Interval loop;  // By the GPU's work, as steps are. The host may run far ahead of that.
  // The untraced step over the simulated one. It holds what the two shares could not explain, such
  // as kernels that run slower when they are traced.
  double correction = 1;
  double steps = 0;    // Of the loop as it was timed, within `loop`.
  double step_ns = 0;  // One of those, with no profiler.
};

// Takes the cost out of every call and operation of the run. Empty with no untraced steps.
std::optional<Calibration> subtract_overhead(const Model& model, Simulator& simulator,
                                             Costs& costs);

// The share of the time to issue work that may still be the profiler's. A finding that vanishes
// without it may be the profiler's own doing.
float overhead_uncertainty(const Timeline& timeline);
void subtract_uncertain_overhead(const Model& model, Costs& costs);

}  // namespace warpglass
