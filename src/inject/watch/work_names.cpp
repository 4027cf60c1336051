#include "inject/watch/work_names.hpp"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

#include "inject/core/sandbox.hpp"
#include "inject/core/texts.hpp"
#include "inject/watch/driver.hpp"
#include "inject/watch/launch_odds.hpp"
#include "nvidia/kernel_classes.hpp"

namespace warpglass {
namespace {

constexpr size_t kMostHandles = 1 << 14;
// A server may hold a graph for each layer and batch size, and some programs make them for ever.
constexpr size_t kMostNumbered = 1 << 12;
constexpr uint32_t kFewestSlots = 64;

struct Slot {
  const void* handle;
  TextId name;  // 0 in a free slot.
};

// A table that is at most half full. Between a framework's launches it leaves the nearest cache,
// and a look-up here misses once, where one in std::unordered_map misses four times.
struct ThreadNames {
  Slot* slots;
  uint32_t capacity;  // A power of two, or 0.
  uint32_t used;
  uint32_t generation;

  // The handle's own, or the free one that it would take.
  Slot& slot_of(const void* handle) const {
    for (uint64_t place = reinterpret_cast<uint64_t>(handle) * 0x9e3779b97f4a7c15 >> 40;; ++place) {
      Slot& slot = slots[place & (capacity - 1)];
      if (slot.handle == handle || slot.name == 0) [[likely]] {
        return slot;
      }
    }
  }

  void grow() {
    const uint32_t larger = std::max(2 * capacity, kFewestSlots);
    Slot* old = std::exchange(slots, new Slot[larger]());
    for (const Slot& slot : std::span(old, std::exchange(capacity, larger))) {
      if (slot.name != 0) {
        slot_of(slot.handle) = slot;
      }
    }
    delete[] old;
  }
};

constinit std::atomic<uint32_t> code_generation;
constinit thread_local ThreadNames thread_names{};

// For what has no name of its own: "[CUDA graph 1]", in the order of first use.
class Numbering {
 public:
  explicit Numbering(std::string noun) : noun_(std::move(noun)) {}

  TextId name(const void* handle) {
    const std::lock_guard lock(mutex_);
    if (numbers_.size() == kMostNumbered && !numbers_.contains(handle)) {
      return intern("[other " + noun_ + "s]").id;
    }
    const size_t number = numbers_.try_emplace(handle, numbers_.size() + 1).first->second;
    return intern('[' + noun_ + ' ' + std::to_string(number) + ']').id;
  }

 private:
  std::string noun_;
  std::mutex mutex_;
  std::unordered_map<const void*, size_t> numbers_;
};

void free_thread_names(void* /*unused*/) {
  const Slot* slots = std::exchange(thread_names, {}).slots;
  if (const OwnSystemCalls allowed; allowed) {
    delete[] slots;
  }
}

TextId remember(const void* handle, TextId name) {
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, free_thread_names) == 0;
  if (!has_key) {
    return name;
  }
  ThreadNames& names = thread_names;
  if (names.generation != code_generation || names.used == kMostHandles) {
    std::fill_n(names.slots, names.capacity, Slot{});
    names.used = 0;
    names.generation = code_generation;
  }
  if (2 * names.used == names.capacity) {
    names.grow();
    pthread_setspecific(key, &names);
  }
  ++names.used;
  names.slot_of(handle) = {handle, name};
  return name;
}

}  // namespace

TextId known_work_name(const void* handle) {
  const ThreadNames& names = thread_names;
  if (names.capacity == 0 || names.generation != code_generation.load(std::memory_order_relaxed))
      [[unlikely]] {
    return 0;
  }
  return names.slot_of(handle).name;
}

// The runtime launches a CUkernel in the place of a CUfunction, and only asking tells them apart.
// So the calls on functions expect either, which those on kernels do not.
TextId name_kernel(void* function) {
  static Numbering& unnamed = *new Numbering("kernel");
  const char* name = nullptr;
  const bool is_named =
      watch_driver.kernel_name != nullptr && watch_driver.function_name != nullptr &&
      (watch_driver.function_name(&name, static_cast<CUfunction>(function)) == CUDA_SUCCESS ||
       watch_driver.kernel_name(&name, static_cast<CUkernel>(function)) == CUDA_SUCCESS);
  if (!is_named || name == nullptr) {
    return remember(function, unnamed.name(function));
  }
  const TextId work = intern(name).id;
  if (is_collective(name)) {
    never_draw(work);
  }
  return remember(function, work);
}

TextId name_graph(const void* graph) {
  static Numbering& graphs = *new Numbering("CUDA graph");
  const TextId known = known_work_name(graph);
  return known != 0 ? known : remember(graph, graphs.name(graph));
}

void forget_work_names() { ++code_generation; }

}  // namespace warpglass
