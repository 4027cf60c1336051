#include "report/estimates/warp_memory.hpp"

#include <algorithm>
#include <utility>

#include "report/estimates/evaluation.hpp"

namespace warpglass::stepper {
namespace {

constexpr int kWordBytes = 4;
constexpr int kMatrixRows = 8;
constexpr int kRowBytes = 16;
// Spills take a few hundred words. An array beyond this is not followed.
constexpr size_t kMostLocalWords = 512;

// An asynchronous copy has two.
const Operand* find_address(const Operation& operation, bool takes_last) {
  const Operand* found = nullptr;
  for (const Operand& value : operation.values) {
    found = value.kind == Operand::kAddress && (takes_last || found == nullptr) ? &value : found;
  }
  return found;
}

Space space_of(const Request& request) {
  const uint64_t window = request.addresses[std::countr_zero(request.lanes)] >> 32;
  return window == kSharedWindow  ? Space::kShared
         : window == kLocalWindow ? Space::kLocal
                                  : Space::kGlobal;
}

int least_units(const Request& request, uint64_t unit_bytes) {
  return static_cast<int>((std::popcount(request.lanes) * request.bytes + unit_bytes - 1) /
                          unit_bytes);
}

void access_shared(const Operation& operation, const Request& request, bool is_known, Step& step) {
  // The increment of many lanes is counted first, and then made once.
  const bool takes_turns = operation.role == Role::kAtomic && !operation.has(Modifier::kPopc);
  const bool is_load = operation.role == Role::kLoad && !operation.is_matrix_access;
  const int least = least_units(request, kLineBytes);
  const Wavefronts wavefronts = !is_known
                                    ? Wavefronts{least, least}
                                    : shared_wavefronts(request, takes_turns ? SharedAccess::kAtomic
                                                                 : is_load ? SharedAccess::kLoad
                                                                           : SharedAccess::kStore);
  step.wavefronts = wavefronts.actual;
  step.ideal_wavefronts = wavefronts.ideal;
}

}  // namespace

WarpMemory::Addressed WarpMemory::addresses_of(const Operand& address, LaneMask lanes,
                                               int bytes) const {
  const std::array parts = {address.first, address.is_wide ? next_register(address.first) : kZero,
                            address.second,
                            address.is_second_wide ? next_register(address.second) : kZero};
  Addressed access{{.lanes = lanes, .bytes = bytes}};
  access.is_known = std::ranges::all_of(
      parts, [&](Register part) { return (lanes & ~registers_.known[part]) == 0; });
  if (access.is_known) {
    const uint64_t bits = address.is_wide || address.is_second_wide ? UINT64_MAX : UINT32_MAX;
    const auto& words = registers_.words;
    access.request.addresses = lanes_from<uint64_t>([&](int lane) {
      const uint64_t first = uint64_t{words[parts[1]][lane]} << 32 | words[parts[0]][lane];
      const uint64_t second = uint64_t{words[parts[3]][lane]} << 32 | words[parts[2]][lane];
      return (first * address.scale + second + address.bits) & bits;
    });
  }
  return access;
}

void WarpMemory::access(const Operation& operation, Truth guard, Step& step, Tally& tally) {
  const Operand* address = find_address(operation, true);
  const bool is_copy = operation.role == Role::kAsyncCopy;
  // A copy's condition says whether to read or to fill with zeros.
  const Truth reading = is_copy && !operation.conditions.empty()
                            ? guard & registers_.test(operation.conditions[0])
                            : guard;
  LaneMask lanes = ~reading.surely_not();
  if (operation.is_matrix_access) {
    lanes &= kAllLanes >> (kLanes - kMatrixRows * operation.access_bytes / kWordBytes);
  }
  const int bytes = operation.is_matrix_access ? kRowBytes : operation.access_bytes;
  const Addressed access = address != nullptr ? addresses_of(*address, lanes, bytes)
                                              : Addressed{{.lanes = lanes, .bytes = bytes}};
  const bool is_placed = access.is_known && lanes != 0;
  step.space = operation.space != Space::kGeneric ? operation.space
               : is_placed                        ? space_of(access.request)
                                                  : Space::kGlobal;
  step.has_address = access.is_known;
  if (!access.is_known || reading.known != kAllLanes) {
    // An address's registers come first among those that it reads.
    const Index otherwise =
        guard.known != kAllLanes ? registers_.causes[operation.guard.predicate] : step.index;
    tally.note(Unknown::kAddresses, registers_.cause_among(operation.reads, lanes, otherwise));
  }
  if (is_copy && address != nullptr) {
    const Addressed target =
        addresses_of(*find_address(operation, false), ~guard.surely_not(), bytes);
    access_shared(operation, target.request, target.is_known, step);
  }
  if (operation.role == Role::kAtomic && access.is_known) {
    const SharedAddresses shared = shared_addresses(access.request);
    step.colliding_lanes = shared.lanes;
    step.atomic_turns = shared.most;
  }
  if (step.space == Space::kLocal) {
    access_local(operation, access, guard.surely(), step);
    return;
  }
  if (step.space == Space::kShared) {
    access_shared(operation, access.request, access.is_known, step);
  } else if (lanes != 0) {
    access_global(access, step);
    // A narrow copy passes through L1, and writes once for each line that it reads there.
    if (is_copy && bytes < kRowBytes && step.lines > step.wavefronts) {
      step.ideal_wavefronts += step.lines - std::exchange(step.wavefronts, step.lines);
    }
  }
  for (const Register target : operation.writes) {
    registers_.forget(target, ~guard.surely_not(), step.index);
  }
}

void WarpMemory::access_global(const Addressed& access, Step& step) {
  if (!access.is_known) {
    step.sectors = step.ideal_sectors = least_units(access.request, kSectorBytes);
    step.lines = least_units(access.request, kLineBytes);
    return;
  }
  const Sectors sectors(access.request);
  step.sectors = sectors.all().size();
  step.ideal_sectors = sectors.ideal();
  step.lines = sectors.lines();
  footprint_.touch(sectors, step);
}

void WarpMemory::access_local(const Operation& operation, const Addressed& access, LaneMask sure,
                              Step& step) {
  const Request& request = access.request;
  // Unknown addresses are all zero, and one index for all lanes costs the least.
  step.sectors = local_sectors(request);
  step.lines = (step.sectors + 3) / 4;
  const bool is_followed = access.is_known && request.bytes >= kWordBytes;
  if (operation.role == Role::kStore && is_followed) {
    store_local(operation, request, sure, step.index);
  } else if (operation.role == Role::kStore && access.is_known) {
    for_each_lane(request.lanes, [&](int lane) {
      local_.erase(static_cast<uint32_t>(request.addresses[lane]) / kWordBytes);
    });
  } else if (operation.role == Role::kStore) {
    forget_local();
  } else if (is_followed && request.lanes == sure) {
    load_local(operation, request, step.index);
  } else {
    for (const Register target : operation.writes) {
      registers_.forget(target, request.lanes, step.index);
    }
  }
}

void WarpMemory::load_local(const Operation& operation, const Request& request, Index index) {
  for (uint32_t word = 0; const Register target : operation.writes) {
    for_each_lane(target < kFirstPredicate ? request.lanes : 0, [&](int lane) {
      const auto found =
          local_.find(static_cast<uint32_t>(request.addresses[lane]) / kWordBytes + word);
      const LaneMask own = LaneMask{1} << lane;
      if (found != local_.end() && has_lane(found->second.known, lane)) {
        registers_.words[target][lane] = found->second.values[lane];
        registers_.known[target] |= own;
      } else {
        registers_.forget(target, own, found != local_.end() ? found->second.cause : index);
      }
    });
    ++word;
  }
}

void WarpMemory::store_local(const Operation& operation, const Request& request, LaneMask sure,
                             Index index) {
  const Operand& stored = operation.values.back();
  for (int word = 0; word < request.bytes / kWordBytes; ++word) {
    const Register source = next_register(stored.first, word);
    const LaneMask known = stored.kind == Operand::kRegister ? sure & registers_.known[source] : 0;
    for_each_lane(request.lanes, [&](int lane) {
      const uint32_t place = static_cast<uint32_t>(request.addresses[lane]) / kWordBytes + word;
      if (local_.size() < kMostLocalWords || local_.contains(place)) {
        Word& slot = local_[place];
        const LaneMask own = LaneMask{1} << lane;
        slot.values[lane] = registers_.words[source][lane];
        slot.known = (slot.known & ~own) | (known & own);
        slot.cause = registers_.cause_among(std::array{source}, request.lanes, index);
      }
    });
  }
}

}  // namespace warpglass::stepper
