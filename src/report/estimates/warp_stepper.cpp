#include "report/estimates/warp_stepper.hpp"

#include <algorithm>

namespace warpglass::stepper {
namespace {

// A loop of unknown length is gone round this often, which shows its accesses.
constexpr int kGuessedTrips = 2;

// Cycles until a result can be used, on an idle GPU. They differ little from Turing to Blackwell.
constexpr int kArithmeticCycles = 4;
constexpr int kSlowArithmeticCycles = 8;
constexpr int kShortAccessCycles = 24;
constexpr int kCachedCycles = 36;
constexpr int kMemoryCycles = 600;

constexpr int64_t kAccessWork = 8;
constexpr int64_t kSectorWork = 2;

// Beyond that of a step whose results are unknown.
int64_t work_of_evaluating(const Operation& operation) {
  constexpr int64_t kLibraryCallWork = 12;  // For each lane, as with a sine.
  constexpr int64_t kLaneByLaneWork = 3;
  const bool is_rounded = operation.has(Modifier::kRp) || operation.has(Modifier::kRm) ||
                          operation.has(Modifier::kRz) || operation.has(Modifier::kSat);
  if (is_rounded || operation.evaluate == match || operation.evaluate == special_function ||
      operation.evaluate == real_to_integer || operation.evaluate == reverse_bits) {
    return kLibraryCallWork;
  }
  const bool is_plain = operation.evaluate == move || operation.evaluate == add ||
                        operation.evaluate == multiply_add || operation.evaluate == logic;
  return is_plain ? 1 : kLaneByLaneWork;
}

std::pair<Wait, int> latency_of(const Operation& operation, const Step& step) {
  if (step.space == Space::kGlobal || step.space == Space::kLocal ||
      operation.role == Role::kHiddenAccess) {
    const bool is_cached =
        step.space == Space::kLocal ||
        (step.has_address && step.new_sectors == 0 && operation.role != Role::kAtomic);
    return {Wait::kLongAccess, (is_cached ? kCachedCycles : kMemoryCycles) + 2 * step.lines};
  }
  switch (operation.pipe) {
    case Pipe::kLoadStore:
    case Pipe::kSpecialFunction:
      return {Wait::kShortAccess, kShortAccessCycles + 2 * step.wavefronts};
    case Pipe::kTensor:
      return {Wait::kArithmetic, kShortAccessCycles};
    case Pipe::kFp64:
    case Pipe::kNone:
      return {Wait::kArithmetic, kSlowArithmeticCycles};
    default:
      return {Wait::kArithmetic, kArithmeticCycles};
  }
}

}  // namespace

WarpStepper::WarpStepper(const Code& code, const Launch& launch, std::vector<Tally>& tallies)
    : code_(code),
      launch_(launch),
      tallies_(tallies),
      flow_(code, launch.skips_unsure_arithmetic),
      footprint_(code, launch.grid),
      memory_(registers_, footprint_),
      loops_(code, registers_, steps_),
      is_marked_(code.size()) {}

const std::vector<Step>& WarpStepper::run(const WarpPlace& place, int64_t allowance) {
  constexpr int64_t kStartingWork = 16;
  work_ += kStartingWork;
  place_ = place;
  loops_until_ = work_ + allowance;
  steps_until_ = loops_until_ + allowance;
  const int64_t threads = std::min<int64_t>(kLanes, launch_.block_threads() - kLanes * place.warp);
  living_ = kAllLanes >> (kLanes - threads);
  guessing_ = 0;
  ready_ = {{0, living_}};
  waiting_.clear();
  guesses_.clear();
  guessed_trips_.clear();
  steps_.clear();
  ready_at_.fill(cycle_ = 0);
  registers_.reset();
  memory_.forget_local();
  loops_.begin_warp();
  while (const std::optional<Path> path = next_path()) {
    follow(*path);
  }
  return steps_;
}

std::optional<WarpStepper::Path> WarpStepper::next_path() {
  auto next = std::ranges::find_if(
      waiting_, [&](const Path& path) { return (path.awaited & living_ & ~path.lanes) == 0; });
  if (next == waiting_.end() && !ready_.empty()) {
    const Path path = ready_.back();
    ready_.pop_back();
    return path;
  }
  // A guess can send lanes past the place where others wait for them.
  next = next != waiting_.end() ? next : std::ranges::min_element(waiting_, {}, &Path::index);
  if (next == waiting_.end()) {
    return std::nullopt;
  }
  const Path path{next->index, next->lanes};
  waiting_.erase(next);
  return path;
}

void WarpStepper::follow(Path path) {
  while (path.lanes != 0) {
    if (path.index >= code_.size()) {
      living_ &= ~path.lanes;
      return;
    }
    if (work_ > steps_until_) {
      give_up(path, path.index, true);
      return;
    }
    if ((path.lanes & guessing_) != 0) {
      end_guesses(path, false);
    }
    const Operation& operation = code_[path.index];
    const Truth guard = registers_.test(operation.guard) & Truth{path.lanes};
    Step& step = begin_step(path, guard);
    if (operation.role > Role::kHiddenAccess) {
      if (!control(path, guard)) {
        return;
      }
      continue;
    }
    if (operation.space != Space::kNone) {
      memory_.access(operation, guard, step, tallies_[path.index]);
      work_ += kAccessWork + kSectorWork * step.sectors;
    } else if (guard.surely_not() != kAllLanes) {
      compute(operation, path.index, guard);
    }
    if (guard.surely_not() != kAllLanes) {
      note_latency(operation, step);
    }
    ++path.index;
  }
}

Step& WarpStepper::begin_step(const Path& path, Truth guard) {
  const Operation& operation = code_[path.index];
  ++work_;
  Step& step = steps_.emplace_back();
  step.index = path.index;
  step.is_guessed = (path.lanes & guessing_) != 0;
  step.threads = std::popcount(path.lanes);
  step.predicated_on = std::popcount(~guard.surely_not());
  if (guard.known != kAllLanes && operation.role <= Role::kHiddenAccess) {
    tallies_[path.index].note(Unknown::kThreads, registers_.causes[operation.guard.predicate]);
  }
  Register latest = operation.guard.predicate;
  for (const Register source : operation.reads) {
    latest = ready_at_[source] > ready_at_[latest] ? source : latest;
  }
  step.wait = waits_[latest];
  step.wait_cycles = std::max<int64_t>(0, ready_at_[latest] - ++cycle_);
  cycle_ += step.wait_cycles;
  return step;
}

void WarpStepper::note_latency(const Operation& operation, const Step& step) {
  const auto [wait, cycles] = latency_of(operation, step);
  for (const Register target : operation.writes) {
    ready_at_[target] = cycle_ + cycles;
    waits_[target] = wait;
  }
}

void WarpStepper::compute(const Operation& operation, Index index, Truth guard) {
  const LaneMask active = ~guard.surely_not();
  LaneMask known = kAllLanes;
  bool is_from_reals = operation.compares_reals;
  for (const Register source : operation.reads) {
    known &= registers_.known[source];
    is_from_reals |= source >= kFirstPredicate && is_from_reals_[source - kFirstPredicate];
  }
  Index cause =
      (active & ~known) != 0 ? registers_.cause_among(operation.reads, active, index) : index;
  if (std::ranges::any_of(operation.writes,
                          [](Register each) { return each >= kFirstPredicate; })) {
    hunches_.note(operation, active);
  }
  if (operation.hides_addresses) {
    tallies_[index].note(Unknown::kAddresses, cause = index);
  }
  const bool reads_lanes =
      std::ranges::any_of(operation.reads,
                          [](Register each) {
                            return each < kFirstUniform ||
                                   (each >= kFirstPredicate && each < kFirstUniformPredicate);
                          }) ||
      operation.evaluate == vote || operation.evaluate == elect;
  LaneMask lanes = operation.is_uniform && !reads_lanes ? kAllLanes : active;
  if (operation.evaluate != nullptr && ((known & active) != 0 || operation.settles_unknowns)) {
    Evaluation evaluation{
        operation, launch_, place_, registers_, traces_, loops_.comparison_at(index), lanes, known};
    operation.evaluate(evaluation);
    lanes = evaluation.lanes;
    known = evaluation.known;
    work_ += work_of_evaluating(operation);
  } else {
    lanes = operation.is_uniform ? kAllLanes : lanes;
    known = 0;
  }
  if (guard.known != kAllLanes) {
    cause = (active & ~known) != 0 ? cause : registers_.causes[operation.guard.predicate];
    known &= operation.is_uniform ? 0 : guard.known;
  }
  for (const Register target : operation.writes) {
    registers_.known[target] |= lanes;
    if ((lanes & ~known) != 0) {
      registers_.forget(target, lanes & ~known, cause);
    }
    if (target >= kFirstPredicate) {
      is_from_reals_[target - kFirstPredicate] = is_from_reals;
    }
  }
}

bool WarpStepper::control(Path& path, Truth guard) {
  const Operation& operation = code_[path.index];
  const Operand first = operation.values.empty() ? Operand() : operation.values.front();
  const int lane = std::countr_zero(path.lanes);
  const bool names_lanes =
      first.kind == Operand::kRegister && has_lane(registers_.known[first.first], lane);
  const LaneMask named = first.kind == Operand::kImmediate ? first.bits
                         : names_lanes                     ? registers_.words[first.first][lane]
                                                           : kAllLanes;
  const bool names_barrier = first.first >= kFirstBarrier;
  switch (operation.role) {
    case Role::kExpectLanes:
      if (names_barrier) {
        registers_.store(first.first, path.lanes,
                         lanes_from<uint32_t>([&](int) { return path.lanes; }));
        registers_.known[first.first] |= path.lanes;
      }
      break;
    case Role::kLeaveLanes:
      if (names_barrier) {
        const LaneMask leaving =
            (operation.conditions.empty() ? guard
                                          : guard & registers_.test(operation.conditions[0]))
                .surely();
        for (uint32_t& expected : registers_.words[first.first]) {
          expected &= ~leaving;
        }
        for (Path& other : waiting_) {
          const std::vector<Operand>& awaited = code_[other.index - 1].values;
          other.awaited &=
              !awaited.empty() && awaited[0].first == first.first ? ~leaving : kAllLanes;
        }
      }
      break;
    case Role::kAwaitLanes:
    case Role::kWarpSync:
      return wait(path, guard.surely_not() == kAllLanes ? 0 : named);
    case Role::kBarrier:
      return wait(path, guard.surely_not() == kAllLanes ? 0 : kAllLanes);
    default:
      return branch(path, guard);
  }
  ++path.index;
  return true;
}

bool WarpStepper::wait(Path& path, LaneMask awaited) {
  ++path.index;
  if (const auto other = std::ranges::find(waiting_, path.index, &Path::index);
      other != waiting_.end()) {
    path.lanes |= other->lanes;
    waiting_.erase(other);
  }
  if ((awaited & living_ & ~path.lanes) == 0) {
    return true;
  }
  waiting_.push_back({path.index, path.lanes, awaited});
  return false;
}

bool WarpStepper::branch(Path& path, Truth guard) {
  const Index index = path.index;
  const Operation& operation = code_[index];
  Truth taken = guard;
  Register decider = operation.guard.predicate;
  for (const Condition& condition : operation.conditions) {
    decider = taken.known == kAllLanes ? condition.predicate : decider;
    taken = taken & registers_.test(condition);
  }
  if (is_from_reals_[decider - kFirstPredicate] ||
      is_from_reals_[operation.guard.predicate - kFirstPredicate]) {
    loops_.note_branch_on_reals(index);
  }
  const bool goes_back = operation.role == Role::kBranch && operation.target <= index;
  if (taken.known != kAllLanes) {
    const Index cause = registers_.causes[decider];
    taken = guess(path, taken, cause != kNowhere ? cause : index, false);
  }
  if (goes_back && taken.value != 0 && work_ > loops_until_) {
    taken = guess(path, {0, ~path.lanes}, index, true);
  }
  const LaneMask leaving = taken.value & path.lanes;
  const LaneMask staying = path.lanes & ~leaving;
  if (goes_back && staying == 0 && leaving != 0) {
    work_ += loops_.go_round(index, leaving);
  } else if (goes_back) {
    loops_.leave(index);
  }
  if (leaving == 0) {
    ++path.index;
    return true;
  }
  if (operation.target != kNowhere && staying == 0) {
    path.index = operation.target;
    return true;
  }
  // The way that stays in a loop, or in the order of the code, is followed first.
  if (goes_back && staying != 0) {
    ready_.push_back({index + 1, staying});
  }
  jump(path, leaving);
  if (!goes_back && staying != 0) {
    ready_.push_back({index + 1, staying});
  }
  return false;
}

void WarpStepper::jump(const Path& path, LaneMask lanes) {
  const Operation& operation = code_[path.index];
  if (operation.target != kNowhere) {
    ready_.push_back({operation.target, lanes});
    return;
  }
  if (operation.role == Role::kCall) {
    tallies_[path.index].note(Unknown::kAddresses, path.index);
    for (const Register target : operation.writes) {
      registers_.forget(target, lanes, path.index);
    }
    ready_.push_back({path.index + 1, lanes});
    return;
  }
  if (operation.role == Role::kExit || operation.role == Role::kTrap) {
    living_ &= ~lanes;
    return;
  }
  // A return's register holds an offset in the kernel, and a computed branch's is relative.
  const bool is_return = operation.role == Role::kReturn;
  const bool is_readable =
      !operation.values.empty() && operation.values[0].kind == Operand::kRegister;
  const Register source = is_readable ? operation.values[0].first : kZero;
  const uint32_t base = is_return || !is_readable
                            ? 0
                            : (path.index + 1) * kInstructionBytes + operation.values.back().bits;
  const Lanes<uint32_t> offsets = registers_.words[source];
  if (const LaneMask lost = lanes & ~(is_readable ? registers_.known[source] : 0)) {
    const Index cause = registers_.cause_among(operation.reads, lost, path.index);
    lanes &= ~lost;
    if (is_return) {
      give_up({path.index, lost}, cause, false);
    } else {
      Path guessed{path.index, lost};
      guess(guessed, {0, ~lost}, cause, false);
      ready_.push_back({path.index + 1, guessed.lanes});
    }
  }
  if (is_return) {
    end_guesses({path.index, lanes}, true);
  }
  while (lanes != 0) {
    const uint32_t offset = offsets[std::countr_zero(lanes)];
    const LaneMask alike = lanes & mask_from([&](int lane) { return offsets[lane] == offset; });
    if (const Index target = (base + offset) / kInstructionBytes; target < code_.size()) {
      ready_.push_back({target, alike});
    } else {
      give_up({path.index, alike}, path.index, false);
    }
    lanes &= ~alike;
  }
}

// Settles the lanes for which `taken` is unknown. Those that have gone round a loop often enough
// are taken off `path`, and go on behind it.
Truth WarpStepper::guess(Path& path, Truth taken, Index cause, bool is_long_loop) {
  const LaneMask lanes = path.lanes & ~taken.known;
  const Region& region = flow_.region_of(path.index, work_);
  mark(path.index, region, cause, is_long_loop);
  // Only the outermost guess is kept, since its region holds the others'.
  if (const LaneMask fresh = lanes & ~guessing_) {
    guesses_.push_back({&region, fresh, cause});
    guessing_ |= fresh;
  }
  if (is_long_loop || (region.ends_loop && ++guessed_trips_[path.index] % kGuessedTrips == 0)) {
    const bool has_way_out = region.ends_loop && code_[path.index].is_conditional();
    if (has_way_out) {
      return {taken.surely() | (region.is_likely_taken ? 0 : lanes)};
    }
    path.lanes &= ~lanes;
    ready_.push_back({region.join, lanes});
    return {taken.surely()};
  }
  return {taken.surely() | (likely_takers(code_[path.index], region) & lanes)};
}

LaneMask WarpStepper::likely_takers(const Operation& branch, const Region& region) const {
  const LaneMask by_shape = region.is_likely_taken ? kAllLanes : 0;
  if (region.ends_loop || region.stores || branch.role == Role::kComputedBranch) {
    return by_shape;
  }
  Truth hunch = hunches_.test(branch.guard);
  for (const Condition& condition : branch.conditions) {
    hunch = hunch & hunches_.test(condition);
  }
  return hunch.surely() | (by_shape & ~hunch.known);
}

void WarpStepper::end_guesses(const Path& path, bool is_return) {
  for (Guess& guess : guesses_) {
    const Region& region = *guess.region;
    const LaneMask lanes = guess.lanes & path.lanes;
    if (lanes == 0 || (is_return ? std::ranges::count(region.returns, path.index) == 0
                                 : region.join != path.index)) {
      continue;
    }
    for (const Register target : region.writes) {
      const bool is_uniform =
          (target >= kFirstUniform && target < kFirstBarrier) || target >= kFirstUniformPredicate;
      registers_.forget(target, is_uniform ? kAllLanes : lanes, guess.cause);
    }
    if (region.writes_local_memory) {
      memory_.forget_local();
    }
    work_ += std::ssize(region.writes) / kLanes;
    guess.lanes &= ~lanes;
    guessing_ &= ~lanes;
  }
  std::erase_if(guesses_, [](const Guess& guess) { return guess.lanes == 0; });
}

void WarpStepper::mark(Index branch, const Region& region, Index cause, bool is_long_loop) {
  if (is_marked_[branch]) {
    return;
  }
  is_marked_[branch] = true;
  tallies_[branch].note(Unknown::kThreads, cause, is_long_loop);
  for (const Index member : region.members) {
    tallies_[member].note(Unknown::kExecutions, cause, is_long_loop);
  }
  // Each way arrives there by itself.
  if (region.join != kNowhere && code_[region.join].role >= Role::kAwaitLanes) {
    tallies_[region.join].note(Unknown::kExecutions, cause, is_long_loop);
  }
}

// Where the lanes would have gone is not known, so any instruction may run more often.
void WarpStepper::give_up(const Path& path, Index cause, bool is_long_loop) {
  living_ &= ~path.lanes;
  if (!std::exchange(is_all_marked_, true)) {
    for (Tally& tally : tallies_) {
      tally.note(Unknown::kExecutions, cause, is_long_loop);
    }
  }
}

}  // namespace warpglass::stepper
