#include "inject/watch/work_names.hpp"

#include <pthread.h>

#include <mutex>
#include <string>
#include <unordered_map>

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

struct ThreadNames {
  uint32_t generation = 0;
  std::unordered_map<const void*, TextId> by_handle;
};

constinit std::atomic<uint32_t> code_generation;
constinit thread_local ThreadNames* thread_names = nullptr;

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

void free_thread_names(void* names) {
  thread_names = nullptr;
  if (const OwnSystemCalls allowed; allowed) {
    delete static_cast<ThreadNames*>(names);
  }
}

TextId remember(const void* handle, TextId name) {
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, free_thread_names) == 0;
  if (!has_key) {
    return name;
  }
  if (thread_names == nullptr) {
    thread_names = new ThreadNames;
    pthread_setspecific(key, thread_names);
  }
  if (thread_names->generation != code_generation ||
      thread_names->by_handle.size() == kMostHandles) {
    thread_names->by_handle.clear();
    thread_names->generation = code_generation;
  }
  return thread_names->by_handle[handle] = name;
}

}  // namespace

TextId known_work_name(const void* handle) {
  if (thread_names == nullptr ||
      thread_names->generation != code_generation.load(std::memory_order_relaxed)) {
    return 0;
  }
  const auto found = thread_names->by_handle.find(handle);
  return found != thread_names->by_handle.end() ? found->second : 0;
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
