#include "report/estimates/flow.hpp"

#include <algorithm>

namespace warpglass::stepper {
namespace {

// Tangled code could take quadratic time. Past this, all ways are taken to meet at the end.
constexpr int64_t kMostSearchSteps = 50'000'000;
// A step of that search costs this much less than stepping an instruction.
constexpr int64_t kSearchStepsInOne = 32;

// Enough to pass arguments of 64 bits, call, and fetch the results.
constexpr size_t kMostCallInstructions = 16;

template <class T>
void sort_uniquely(std::vector<T>& list) {
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace

// A call goes on after itself. A trap goes nowhere, so that an assertion decides nothing.
std::vector<Index> Flow::successors(Index at) const {
  const Operation& operation = code_[at];
  const auto end = static_cast<Index>(code_.size());
  std::vector<Index> next;
  switch (operation.role) {
    case Role::kBranch:
      next = {operation.target};
      break;
    case Role::kExit:
    case Role::kReturn:
      next = {end};
      break;
    case Role::kComputedBranch:
      return {at + 1, end};
    case Role::kTrap:
      break;
    default:
      return {at + 1};
  }
  if (operation.is_conditional()) {
    next.push_back(at + 1);
  }
  return next;
}

// The iterative algorithm of Cooper, Harvey and Kennedy, on the reversed graph.
void Flow::find_joins(int64_t& work) {
  const auto end = static_cast<Index>(code_.size());
  std::vector<std::vector<Index>> after(end);
  std::vector<std::vector<Index>> before(end + 1);
  for (Index at = 0; at < end; ++at) {
    for (const Index next : after[at] = successors(at)) {
      before[next].push_back(at);
    }
  }
  std::vector<Index> order;
  std::vector<Index> ranks(end + 1, kNowhere);
  std::vector<std::pair<Index, size_t>> path = {{end, 0}};
  for (ranks[end] = 0; !path.empty();) {
    auto& [at, visited] = path.back();
    if (visited == before[at].size()) {
      ranks[at] = order.size();
      order.push_back(at);
      path.pop_back();
    } else if (const Index next = before[at][visited++]; ranks[next] == kNowhere) {
      ranks[next] = 0;
      path.emplace_back(next, 0);
    }
  }
  joins_.assign(end + 1, kNowhere);
  joins_[end] = end;
  int64_t steps = 0;
  const auto meet = [&](Index a, Index b) {
    for (; a != b && a != end && b != end; ++steps) {
      ranks[a] < ranks[b] ? a = joins_[a] : b = joins_[b];
    }
    return a == b ? a : end;
  };
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (auto at = order.rbegin() + 1; at != order.rend() && ++steps < kMostSearchSteps; ++at) {
      Index join = kNowhere;
      for (const Index next : after[*at]) {
        join = joins_[next] == kNowhere ? join : join == kNowhere ? next : meet(join, next);
      }
      has_changed |= std::exchange(joins_[*at], join) != join;
    }
  }
  if (steps >= kMostSearchSteps) {
    joins_.assign(end + 1, end);
  }
  work += end + steps / kSearchStepsInOne;
}

Flow::Way Flow::walk(Index branch, Index start, Index join) const {
  Way way;
  std::vector<bool> is_seen(code_.size());
  // Called functions come last, so that all before them is the branch's own.
  std::vector<Index> open = {start};
  std::vector<Index> called;
  for (bool is_own = true; !open.empty() || !called.empty();) {
    if (open.empty()) {
      open.swap(called);
      is_own = false;
    }
    const Index at = open.back();
    open.pop_back();
    if (at == join || at >= code_.size() || is_seen[at]) {
      continue;
    }
    is_seen[at] = true;
    way.members.push_back(at);
    way.own_members += is_own ? 1 : 0;
    const Operation& operation = code_[at];
    way.comes_back |= at == branch;
    way.does_work |= operation.space != Space::kNone && operation.space != Space::kLocal;
    way.is_slow_path |= operation.role == Role::kTrap ||
                        (operation.space == Space::kLocal && operation.role == Role::kStore);
    if (operation.role == Role::kCall) {
      called.push_back(operation.target);
    } else if (operation.role == Role::kReturn && is_own) {
      way.returns.push_back(at);
    }
    std::ranges::copy(successors(at), std::back_inserter(open));
    // Its cases are not known, so any later instruction may be one.
    for (Index next = at + 1; operation.role == Role::kComputedBranch && next < code_.size() &&
                              code_[next].role != Role::kComputedBranch;
         ++next) {
      open.push_back(next);
    }
  }
  return way;
}

const Region& Flow::region_of(Index branch, int64_t& work) {
  const auto [found, is_new] = regions_.try_emplace(branch);
  Region& region = found->second;
  if (!is_new) {
    return region;
  }
  if (joins_.empty()) {
    find_joins(work);
  }
  const Operation& operation = code_[branch];
  const bool is_call = operation.role == Role::kCall;
  const Index join = is_call ? branch + 1 : joins_[branch];
  region.join = join < code_.size() ? join : kNowhere;
  const bool is_computed = operation.role == Role::kComputedBranch;
  const Way taken = walk(branch, is_computed ? branch : operation.target, join);
  const Way passed = walk(branch, branch + 1, join);
  // A loop goes on. Else the way with the memory accesses wins, and then the one with more
  // arithmetic, since a warp goes there if any lane does. A rare path, as of a division or of sinf,
  // is little but a call or fills local memory.
  region.ends_loop = taken.comes_back != passed.comes_back && !is_computed;
  const auto merit = [&](const Way& way) {
    const bool is_wanted = way.does_work && !way.is_slow_path;
    const bool only_calls =
        way.own_members <= kMostCallInstructions && way.own_members < way.members.size();
    const auto size = std::ssize(way.members);
    const bool is_avoided = way.is_slow_path || only_calls || skips_arithmetic_;
    return std::pair(is_wanted, is_wanted    ? size
                                : is_avoided ? -size
                                             : static_cast<ptrdiff_t>(way.own_members));
  };
  region.is_likely_taken = region.ends_loop
                               ? taken.comes_back
                               : operation.role == Role::kBranch && merit(taken) > merit(passed);
  for (const Way* way : {&taken, &passed}) {
    std::ranges::copy(way->members, std::back_inserter(region.members));
    if (region.join == kNowhere) {
      std::ranges::copy(way->returns, std::back_inserter(region.returns));
    }
  }
  sort_uniquely(region.members);
  std::array<bool, kRegisters> is_written{};
  for (const Index member : region.members) {
    for (const Register target : code_[member].writes) {
      if (!std::exchange(is_written[target], true)) {
        region.writes.push_back(target);
      }
    }
    if (code_[member].role == Role::kStore || code_[member].role == Role::kAtomic) {
      (code_[member].space == Space::kLocal ? region.writes_local_memory : region.stores) = true;
    }
  }
  work += 2 * std::ssize(region.members) + std::ssize(code_) / 256;
  return region;
}

}  // namespace warpglass::stepper
