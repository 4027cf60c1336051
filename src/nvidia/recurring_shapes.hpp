// A library runs one kernel, with one grid, on problems of many shapes, and only its arguments tell
// which. But arguments also hold counters and seeds, which are new at every step. So a hash of the
// arguments counts as a shape only once it recurs. The collector uses this, so it needs only libc.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <string_view>
#include <utility>

namespace warpglass {

// Adds the whole numbers of one argument to `hash`, and leaves out addresses and reals.
inline uint64_t hash_sizes(uint64_t hash, std::string_view argument) {
  // Smaller than the bits of any address, or of a real number of a usual size.
  constexpr uint32_t kLargestSize = 1 << 29;
  // The upper half of an address in a process's mapped memory.
  constexpr uint32_t kLowestMapping = 0x7000;
  constexpr uint32_t kHighestMapping = 0x7fff;
  // An argument near CUDA's usual limit of 4 kB is a table that is filled only in part, and the
  // rest is whatever lay on the stack. The grid tells the size of such a launch.
  constexpr size_t kLeastTableBytes = 3 << 10;
  constexpr uint64_t kPrime = 0x100000001b3;
  for (size_t at = 0; at < argument.size() && argument.size() < kLeastTableBytes;
       at += sizeof(uint64_t)) {
    uint32_t halves[2] = {};
    argument.copy(reinterpret_cast<char*>(halves), sizeof halves, at);
    const bool is_address = halves[1] >= kLowestMapping && halves[1] <= kHighestMapping;
    for (const uint32_t half : halves) {
      hash = (hash ^ (is_address || half >= kLargestSize ? 0 : half)) * kPrime;
    }
  }
  return hash;
}

// The launches of one kernel and configuration.
class RecurringShapes {
 public:
  // Counts a launch. If its hash is a shape, returns how many launches have had it, and else 0.
  int64_t note(uint64_t hash) {
    // A step that launches the kernel several times gives them all one value of its counter.
    constexpr int64_t kLongestStep = 8;
    constexpr size_t kMostRemembered = 1024;
    if (seen_.size() == kMostRemembered) {
      std::erase_if(seen_, [](const auto& entry) { return !entry.second.recurs; });
    }
    if (seen_.size() == kMostRemembered && !seen_.contains(hash)) {
      return 0;
    }
    Seen& seen = seen_[hash];
    const bool returns = std::exchange(last_, hash) != hash && seen.launches > 0;
    seen.recurs |= ++seen.launches > kLongestStep || returns;
    return seen.recurs ? seen.launches : 0;
  }

 private:
  struct Seen {
    int64_t launches = 0;
    bool recurs = false;
  };

  std::map<uint64_t, Seen> seen_;
  uint64_t last_ = 0;
};

}  // namespace warpglass
