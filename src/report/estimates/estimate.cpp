#include "report/estimates/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "nvidia/occupancy.hpp"
#include "nvidia/polling_code.hpp"
#include "report/estimates/arrays.hpp"
#include "report/estimates/fitted_launch.hpp"
#include "report/kernels/derived_metrics.hpp"
#include "report/kernels/guesses.hpp"

namespace warpglass {
namespace {

using namespace stepper;

// Reading more would by itself take too long. The largest kernels of libraries have a third of it.
constexpr size_t kMostInstructions = 200'000;
constexpr int64_t kMostBlocks = int64_t{1} << 40;

Launch checked_launch(const EstimatedLaunch& launch) {
  const MeasuredKernel& kernel = launch.kernel;
  const Cubin cubin(launch.cubin);
  if (!MachineInstruction::is_known(cubin.architecture())) {
    fail("its code is for sm_{}, and only that of Turing to Blackwell is understood",
         cubin.architecture());
  }
  if (launch.code.empty() || launch.code.size() > kMostInstructions) {
    fail("it has {} instructions, and 1 to {} can be stepped", launch.code.size(),
         kMostInstructions);
  }
  for (const auto& [size, most] :
       {std::pair(kernel.grid, kMostBlocks), {kernel.block, kMaxBlockThreads}}) {
    if (std::ranges::min(size) < 1 || std::ranges::max(size) > INT32_MAX ||
        1.0 * size[0] * size[1] * size[2] > most) {
      fail("no launch can have its grid and block");
    }
  }
  return {static_cast<int>(cubin.architecture()), kernel.grid, kernel.block, launch.arguments,
          std::string(cubin.section(Cubin::literals_section(kernel.mangled_name)))};
}

Uncertainty uncertainty_of(const Tally& tally, const Code& code) {
  if (tally.unknown == Unknown::kNothing) {
    return {};
  }
  if (tally.cause == kNowhere) {
    return {tally.unknown, kUnmodelledCause};
  }
  const Operation& cause = code[tally.cause];
  const bool reads_constant =
      std::ranges::count(cause.values, Operand::kConstant, &Operand::kind) > 0;
  return {tally.unknown,
          tally.is_cut_short                              ? kLongLoopCause
          : cause.space != Space::kNone || reads_constant ? kLoadedCause
                                                          : kUnmodelledCause,
          int64_t{kInstructionBytes} * tally.cause};
}

std::map<std::string, double> kept_counts(const Tally& tally, bool keeps_guesses) {
  std::map<std::string, double> counts;
  for (const auto& [name, count] : counts_of(tally)) {
    const Unknown spoilt_by = name == kExecutionsMetric || name == kThreadsMetric
                                  ? Unknown::kExecutions
                              : name == kPredicatedOnMetric ? Unknown::kThreads
                                                            : Unknown::kAddresses;
    const bool is_known = tally.unknown < spoilt_by;
    if (count != 0 && (is_known || keeps_guesses)) {
      counts[is_known ? name : text("{}{}", kGuessed, name)] = count;
    }
  }
  return counts;
}

// Shares the warps' time out among instructions and stall reasons, as PC sampling would. The
// scoreboard gives the waits of a warp that runs alone. What the measured time has beyond that is
// spent queueing for the busiest unit, the more so the busier that is.
void add_stalls(const std::vector<Tally>& tallies, const LaunchMetrics& launch,
                KernelEstimate& estimate) {
  constexpr std::array<const char*, kWaits> kReasons = {"wait", "short_scoreboard",
                                                        "long_scoreboard", "barrier"};
  constexpr double kQueuesBegin = 0.3;
  constexpr double kQueuesFull = 0.9;
  constexpr double kSamples = 1e6;
  double alone = 0;
  for (const Tally& tally : tallies) {
    alone += tally.cycles_alone();
  }
  const Bottleneck& bottleneck = launch.bottleneck;
  const double uses = std::reduce(bottleneck.uses.begin(), bottleneck.uses.end());
  const double pressure =
      std::clamp((bottleneck.busy - kQueuesBegin) / (kQueuesFull - kQueuesBegin), 0.0, 1.0);
  const double queueing =
      uses > 0 && launch.warp_cycles > alone ? pressure * (1 - alone / launch.warp_cycles) : 0;
  if (!std::isfinite(alone + uses) || alone == 0) {
    return;
  }
  for (size_t at = 0; at < tallies.size(); ++at) {
    const auto add = [&](const char* reason, double share) {
      if (const double samples = std::round(kSamples * share); samples > 0) {
        const std::string name = text("{}{}", kStallSamples, reason);
        estimate.instructions[at].metrics[name] += samples;
        MetricValue& total = estimate.metrics[name];
        total = {total.value.value_or(0) + samples, "ppm"};
      }
    };
    add("selected", (1 - queueing) * tallies[at].executions / alone);
    for (size_t wait = 0; wait < kWaits; ++wait) {
      add(kReasons[wait], (1 - queueing) * tallies[at].wait_cycles[wait] / alone);
    }
    add(bottleneck.stall, queueing > 0 ? queueing * bottleneck.uses[at] / uses : 0);
  }
}

}  // namespace

KernelEstimate estimate_kernel(const EstimatedLaunch& launch) {
  const Launch shape = checked_launch(launch);
  Code code;
  try {
    code = decode(launch.code, shape);
  } catch (const Error& error) {
    fail("its code is malformed: {}", error.what());
  }
  auto [stepped, totals] = fit_launch(launch, code, shape);
  KernelEstimate estimate{std::move(totals.metrics)};
  for (const auto& [name, guess] : totals.guesses) {
    estimate.metrics[text("{}{}", kGuessed, name)] = guess;
  }
  for (const Tally& tally : stepped.tallies) {
    estimate.instructions.push_back(
        {kept_counts(tally, !totals.guesses.empty()), uncertainty_of(tally, code)});
  }
  add_stalls(stepped.tallies, totals, estimate);
  estimate.arrays = touched_arrays(code, shape, stepped);
  return estimate;
}

}  // namespace warpglass
