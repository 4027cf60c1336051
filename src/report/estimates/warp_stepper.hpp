// Steps one warp at a time through a kernel, as the hardware would: lanes that branch apart run one
// after the other, and come together only where the code says so.
//
// At a branch on an unknown value, all that lies before its ways meet is marked unknown. Stepping
// goes on along a guessed way, and forgets at the meeting point whatever either way may have
// written.
#pragma once

#include "report/estimates/flow.hpp"
#include "report/estimates/hunches.hpp"
#include "report/estimates/loops.hpp"
#include "report/estimates/warp_memory.hpp"

namespace warpglass::stepper {

class WarpStepper {
 public:
  // Notes in `tallies` what is unknown, and counts nothing there.
  WarpStepper(const Code& code, const Launch& launch, std::vector<Tally>& tallies);

  // Past `allowance` of work, loops are left. Past twice as much the warp is given up. The steps
  // last until the next call.
  const std::vector<Step>& run(const WarpPlace& place, int64_t allowance);

  // So far. Its unit is about what one arithmetic instruction takes.
  int64_t work() const { return work_; }
  FootprintSurvey& footprint() { return footprint_; }

 private:
  // Lanes that are at one instruction.
  struct Path {
    Index index = 0;
    LaneMask lanes = 0;
    LaneMask awaited = 0;  // It waits until these have come too.
  };

  // Lanes that are behind an unknown branch.
  struct Guess {
    const Region* region = nullptr;
    LaneMask lanes = 0;
    Index cause = kNowhere;
  };

  std::optional<Path> next_path();
  void follow(Path path);
  Step& begin_step(const Path& path, Truth guard);
  void compute(const Operation& operation, Index index, Truth guard);
  void note_latency(const Operation& operation, const Step& step);
  // These return false where the path has ended or waits.
  bool control(Path& path, Truth guard);
  bool branch(Path& path, Truth guard);
  bool wait(Path& path, LaneMask awaited);
  void jump(const Path& path, LaneMask lanes);
  Truth guess(Path& path, Truth taken, Index cause, bool is_long_loop);
  LaneMask likely_takers(const Operation& branch, const Region& region) const;
  void end_guesses(const Path& path, bool is_return);
  void give_up(const Path& path, Index cause, bool is_long_loop);
  void mark(Index branch, const Region& region, Index cause, bool is_long_loop);

  const Code& code_;
  const Launch& launch_;
  std::vector<Tally>& tallies_;
  Registers registers_;
  Hunches hunches_{registers_};
  Traces traces_;
  std::vector<Step> steps_;
  Flow flow_;
  FootprintSurvey footprint_;
  WarpMemory memory_;
  LoopSampler loops_;
  std::vector<bool> is_marked_;  // By branch.
  bool is_all_marked_ = false;
  int64_t work_ = 0;

  WarpPlace place_;
  int64_t loops_until_ = 0;  // In work.
  int64_t steps_until_ = 0;
  LaneMask living_ = 0;
  LaneMask guessing_ = 0;
  std::vector<Path> ready_;
  std::vector<Path> waiting_;
  std::vector<Guess> guesses_;
  std::unordered_map<Index, int> guessed_trips_;
  std::array<bool, kRegisters - kFirstPredicate> is_from_reals_{};
  // A scoreboard, in cycles of a warp that runs alone.
  int64_t cycle_ = 0;
  std::array<int64_t, kRegisters> ready_at_{};
  std::array<Wait, kRegisters> waits_{};
};

}  // namespace warpglass::stepper
