#include "report/estimates/launch_stepper.hpp"

#include <algorithm>
#include <memory>
#include <random>

#include "report/estimates/warp_stepper.hpp"

namespace warpglass::stepper {
namespace {

// In units of WarpStepper::work, of which a core does 20 to 40 million a second. The sample grows
// up to the first. A kernel whose smallest sample takes more than the second has its loops cut
// short.
constexpr int64_t kUsualWork = 1'000'000;
constexpr int64_t kMostWork = 12'000'000;
// No single warp may take more than this part of the work that is left.
constexpr int64_t kWarpsInReserve = 8;
// With more, the error of sampling is below that of the model.
constexpr int64_t kMostWarps = 2048;
// The first, the last, and one between.
constexpr int64_t kFewestPicks = 3;

struct Pick {
  int64_t at;
  double weight;
};

std::vector<Pick> picks_along(int64_t size, int64_t count, std::minstd_rand& random) {
  std::vector<Pick> picks = {{0, 1}};
  const int64_t between = size - 2;
  const int64_t stretches = std::min(count, size) - 2;
  for (int64_t stretch = 0; stretch < stretches; ++stretch) {
    const int64_t start = between * stretch / stretches;
    const int64_t length = between * (stretch + 1) / stretches - start;
    // A fixed place in each stretch could keep step with a period of the kernel's.
    const int64_t place = stretches == 1 ? length / 2 : static_cast<int64_t>(random()) % length;
    picks.push_back({1 + start + place, static_cast<double>(length)});
  }
  if (size > 1) {
    picks.push_back({size - 1, 1});
  }
  return picks;
}

// The grid's three axes, and then the warps of a block.
using Counts = std::array<int64_t, 4>;
constexpr size_t kWarpAxis = 3;

int64_t product(const Counts& counts) { return counts[0] * counts[1] * counts[2] * counts[3]; }

// Whole blocks come first, since their warps differ the most and share their data.
Counts grown(Counts counts, const Counts& sizes, int64_t warps) {
  counts[kWarpAxis] =
      std::clamp(warps * counts[kWarpAxis] / product(counts), counts[kWarpAxis], sizes[kWarpAxis]);
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (size_t axis = 0; axis < kWarpAxis; ++axis) {
      if (counts[axis] < sizes[axis] &&
          product(counts) / counts[axis] * (counts[axis] + 1) <= warps) {
        ++counts[axis];
        has_grown = true;
      }
    }
  }
  return counts;
}

void add_step(Tally& tally, const Step& step, const Operation& operation, double times) {
  tally.executions += times;
  tally.guessed_executions += step.is_guessed ? times : 0;
  tally.threads += times * step.threads;
  tally.predicated_on += times * step.predicated_on;
  tally.wait_cycles[static_cast<size_t>(step.wait)] += times * step.wait_cycles;
  if (step.space == Space::kNone || step.predicated_on == 0) {
    return;
  }
  tally.requests += times;
  tally.lines += times * step.lines;
  tally.wavefronts += times * step.wavefronts;
  tally.ideal_wavefronts += times * step.ideal_wavefronts;
  tally.colliding_lanes += times * step.colliding_lanes;
  if (step.space == Space::kLocal) {
    tally.local_sectors += times * step.sectors;
    tally.unplaced_local_sectors += step.has_address ? 0 : times * step.sectors;
  } else if (step.space == Space::kGlobal) {
    tally.sectors += times * step.sectors;
    tally.ideal_sectors += times * step.ideal_sectors;
    tally.unplaced_sectors += step.has_address ? 0 : times * step.sectors;
    tally.unplaced_lanes += step.has_address ? 0 : times * step.predicated_on;
    tally.atomic_turns += times * step.atomic_turns * step.sectors;
    tally.global_bytes += times * step.predicated_on * operation.access_bytes;
  }
}

class Sample {
 public:
  Sample(const Code& code, const Launch& launch, const Counts& sizes, const Counts& counts,
         int64_t most_work)
      : code_(code),
        tallies_(code.size()),
        stepper_(code, launch, tallies_),
        most_work_(most_work) {
    std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): estimates must repeat.
    std::array<std::vector<Pick>, 4> picks;
    for (size_t axis = 0; axis < picks.size(); ++axis) {
      picks[axis] = picks_along(sizes[axis], counts[axis], random);
    }
    warps_ = product(counts);
    for (const Pick& z : picks[2]) {
      for (const Pick& y : picks[1]) {
        for (const Pick& x : picks[0]) {
          step_block({x.at, y.at, z.at}, x.weight * y.weight * z.weight, picks[kWarpAxis]);
        }
      }
    }
  }

  int64_t work() const { return stepper_.work(); }
  SteppedLaunch result() { return {std::move(tallies_), stepper_.footprint().result(), warps_}; }

 private:
  void step_block(const Dimensions& block, double blocks, const std::vector<Pick>& warps) {
    FootprintSurvey& footprint = stepper_.footprint();
    footprint.begin_block(block);
    // For each barrier, the cycles that each warp takes to get there, and the warp's weight.
    std::map<Index, std::vector<std::pair<double, double>>> arrivals;
    for (const Pick& warp : warps) {
      const int64_t left = std::max<int64_t>(0, most_work_ - stepper_.work());
      const int64_t allowance = left / kWarpsInReserve / 2;
      std::map<Index, double> cycles_before;
      double cycles = 0;
      for (const Step& step : stepper_.run({block, warp.at}, allowance)) {
        const Operation& operation = code_[step.index];
        add_step(tallies_[step.index], step, operation, blocks * warp.weight * step.repeats);
        if (step.new_bytes > 0) {
          footprint.count(step, warp.weight);
        }
        cycles += step.repeats * (1.0 + step.wait_cycles);
        if (operation.role == Role::kBarrier) {
          cycles_before[step.index] += std::exchange(cycles, 0);
        }
      }
      for (const auto& [barrier, taken] : cycles_before) {
        arrivals[barrier].emplace_back(taken, warp.weight);
      }
    }
    footprint.end_block(blocks);
    // As with the hardware's samples, the wait shows at the instruction after the barrier.
    for (const auto& [barrier, times] : arrivals) {
      Tally& after = tallies_[std::min<size_t>(barrier + 1, code_.size() - 1)];
      const double slowest = std::ranges::max(times).first;
      for (const auto& [taken, weight] : times) {
        after.wait_cycles[static_cast<size_t>(Wait::kBarrier)] +=
            blocks * weight * (slowest - taken);
      }
    }
  }

  const Code& code_;
  std::vector<Tally> tallies_;
  WarpStepper stepper_;
  int64_t most_work_;
  int64_t warps_ = 0;
};

}  // namespace

SteppedLaunch step_launch(const Code& code, const Launch& launch) {
  const Counts sizes = {launch.grid[0], launch.grid[1], launch.grid[2], launch.block_warps()};
  Counts fewest{};
  std::ranges::transform(sizes, fewest.begin(),
                         [](int64_t size) { return std::min(size, kFewestPicks); });
  auto sample = std::make_unique<Sample>(code, launch, sizes, fewest, kMostWork);
  const int64_t warps = std::min(kMostWarps, kUsualWork * product(fewest) / sample->work());
  if (const Counts more = grown(fewest, sizes, warps); more != fewest) {
    sample = std::make_unique<Sample>(code, launch, sizes, more, kMostWork);
  }
  return sample->result();
}

}  // namespace warpglass::stepper
