// What stepping finds out: step by step for one warp, and summed for each instruction of a launch.
#pragma once

#include <numeric>

#include "report/estimates/operation.hpp"
#include "report/kernels/source.hpp"

namespace warpglass::stepper {

// What an instruction waits for when nothing else runs on the GPU.
enum class Wait : uint8_t { kArithmetic, kShortAccess, kLongAccess, kBarrier };
constexpr size_t kWaits = 4;

// One execution of an instruction.
struct Step {
  Index index = 0;
  float repeats = 1;  // More in a loop of which only some trips are stepped.
  uint16_t wait_cycles = 0;
  Wait wait = Wait::kArithmetic;
  bool is_guessed = false;  // It lies behind a branch whose direction is unknown.
  uint8_t threads = 0;
  uint8_t predicated_on = 0;

  Space space = Space::kNone;
  bool has_address = false;  // Otherwise what follows is the least that it may cost.
  uint8_t lines = 0;
  uint8_t ideal_sectors = 0;
  uint16_t sectors = 0;
  uint8_t wavefronts = 0;
  uint8_t ideal_wavefronts = 0;
  uint8_t colliding_lanes = 0;  // Of an atomic, those whose address another has too.
  uint8_t atomic_turns = 0;
  // Those that its block has not touched in this way before.
  uint8_t new_sectors = 0;
  uint16_t new_bytes = 0;
};

struct Tally {
  double executions = 0;
  double guessed_executions = 0;  // A part of those.
  double threads = 0;
  double predicated_on = 0;
  double requests = 0;  // Executions in which some lane accessed memory.
  double lines = 0;
  double sectors = 0;
  double ideal_sectors = 0;
  double local_sectors = 0;
  double wavefronts = 0;
  double ideal_wavefronts = 0;
  double colliding_lanes = 0;
  double atomic_turns = 0;
  double global_bytes = 0;      // That its lanes ask for.
  double unplaced_sectors = 0;  // The part of `sectors` whose addresses are unknown.
  double unplaced_local_sectors = 0;
  double unplaced_lanes = 0;  // Of global accesses.
  std::array<double, kWaits> wait_cycles{};

  Unknown unknown = Unknown::kNothing;
  Index cause = kNowhere;
  bool is_cut_short = false;  // The cause is a loop that was too long to follow.

  // Of warps that have the GPU to themselves.
  double cycles_alone() const {
    return executions + std::reduce(wait_cycles.begin(), wait_cycles.end());
  }

  void note(Unknown what, Index its_cause, bool is_long_loop = false) {
    if (what > unknown) {
      unknown = what;
      cause = its_cause;
      is_cut_short = is_long_loop;
    }
  }
};

}  // namespace warpglass::stepper
