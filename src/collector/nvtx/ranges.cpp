#include "collector/nvtx/ranges.hpp"

#include <pthread.h>

#include <vector>

#include "collector/cuda/tracing.hpp"
#include "collector/guest.hpp"
#include "collector/writing.hpp"

namespace warpglass {
namespace {

// A program that pushes and never pops must not make us grow without end.
constexpr size_t kDeepestStack = 4096;

struct RangeStack {
  // Entries past `size` are kept for their names' memory, so that a push allocates nothing.
  std::vector<OpenRange> entries;
  size_t size = 0;
  size_t too_deep = 0;
  uint32_t last_serial = 0;
  uint32_t recorded_edge = 0;
};

struct Trigger {
  bool is_set = false;
  std::string_view name;
  std::string_view domain;
};

constinit thread_local RangeStack* stack = nullptr;
constinit std::atomic<uint32_t> last_start_serial;
constinit std::atomic<uint32_t> window_start_serial;
constinit Trigger trigger;
constinit bool records_ranges = false;
pthread_key_t stack_key;

bool is_wanted() { return records_ranges && is_recording(); }

bool opens_window(const Text* domain, std::string_view name) {
  return trigger.is_set && name == trigger.name &&
         (trigger.domain == "*" || trigger.domain == (domain ? domain->text : "")) &&
         set_capture_window(true);
}

// The slow part of a push: makes room for one more entry with a name of this length.
[[gnu::noinline]] bool make_room(size_t name_size) noexcept {
  const KeepErrno keep;
  const InsideCollector inside;
  bool has_room = false;
  guarded([&] {
    if (stack == nullptr) {
      stack = new RangeStack{.recorded_edge = control->edge};
      pthread_setspecific(stack_key, stack);
    }
    if (stack->size == kDeepestStack) {
      ++stack->too_deep;
      write(LossRecord{.count = 1}, std::string("nvtx") + '\0' + "ranges nested over 4,096 deep");
      return;
    }
    stack->entries.resize(std::max(stack->entries.size(), stack->size + 1));
    stack->entries[stack->size].name.reserve(name_size);
    has_room = true;
  });
  return has_room;
}

OpenRange* newest_in(const Text* domain) {
  for (size_t i = stack->size; i > 0; --i) {
    if (stack->entries[i - 1].domain == domain) {
      return &stack->entries[i - 1];
    }
  }
  return nullptr;
}

void write_event(const Text* domain, std::string_view name, RangeRecord& record) {
  if (is_wanted()) {
    record_open_ranges();
    record.domain = domain ? domain->id : 0;
    record.ticks = now();
    write(record, name);
  }
}

}  // namespace

constinit StartEndObserver start_end_observer{};

void prepare_ranges() {
  [[maybe_unused]] static const bool is_prepared = [] {
    records_ranges = setting_has("trace", "nvtx");
    trigger = {setting("capture") == "nvtx", setting("capture_range"), setting("capture_domain")};
    return pthread_key_create(&stack_key, [](void* ended) {
             delete static_cast<RangeStack*>(ended);
             stack = nullptr;
           }) == 0;
  }();
}

std::span<const OpenRange> open_ranges() {
  return stack ? std::span(stack->entries).first(stack->size) : std::span<OpenRange>();
}

void record_open_ranges() {
  const uint32_t edge = control->edge.load(std::memory_order_relaxed);
  if (stack != nullptr && stack->recorded_edge != edge && is_wanted()) [[unlikely]] {
    stack->recorded_edge = edge;
    for (const OpenRange& range : open_ranges()) {
      write(range.record, range.name);
    }
  }
}

int push_range(const Text* domain, std::string_view name, const RangeRecord& record) noexcept {
  if ((stack == nullptr || stack->size == stack->entries.size() ||
       stack->entries[stack->size].name.capacity() < name.size()) &&
      !make_room(name.size())) [[unlikely]] {
    return -1;
  }
  const OpenRange* parent = newest_in(domain);
  OpenRange& range = stack->entries[stack->size];
  range.opened_window = opens_window(domain, name);
  record_open_ranges();
  ++stack->size;
  range.domain = domain;
  if (range.name != name) {
    range.name.assign(name);
  }
  range.depth = parent ? parent->depth + 1 : 0;
  const PlainPushRecord push{.serial = ++stack->last_serial,
                             .ticks = now(),
                             .parent_serial = parent ? parent->record.serial : 0,
                             .domain = domain ? domain->id : 0};
  range.record = record;
  range.record.serial = push.serial;
  range.record.ticks = push.ticks;
  range.record.parent_serial = push.parent_serial;
  range.record.domain = push.domain;
  if (is_wanted()) {
    const bool is_plain = (record.category | record.has_color | record.payload_type) == 0;
    is_plain ? write(push, name) : write(range.record, name);
  }
  return range.depth;
}

int pop_range(const Text* domain) noexcept {
  if (stack != nullptr && stack->too_deep > 0) [[unlikely]] {
    --stack->too_deep;
    return -1;
  }
  OpenRange* range = stack ? newest_in(domain) : nullptr;
  if (range == nullptr) {
    return -1;
  }
  if (is_wanted()) {
    record_open_ranges();
    write(RangePopRecord{.serial = range->record.serial, .ticks = now()});
  }
  if (range->opened_window) {
    set_capture_window(false);
  }
  const int depth = range->depth;
  OpenRange* end = stack->entries.data() + stack->size--;
  if (range + 1 != end) [[unlikely]] {
    std::rotate(range, range + 1, end);
  }
  return depth;
}

uint32_t start_range(const Text* domain, std::string_view name, RangeRecord record) noexcept {
  record.style = RangeRecord::kStart;
  record.serial = ++last_start_serial;
  if (opens_window(domain, name)) {
    window_start_serial = record.serial;
  }
  if (start_end_observer.started != nullptr) {
    guarded([&] { start_end_observer.started(record.serial, domain, name); });
  }
  write_event(domain, name, record);
  return record.serial;
}

void end_range(uint32_t serial) noexcept {
  if (serial == 0) {
    return;
  }
  if (is_wanted()) {
    write(RangeEndRecord{.serial = serial, .ticks = now()});
  }
  if (start_end_observer.ended != nullptr) {
    guarded([&] { start_end_observer.ended(serial); });
  }
  if (serial == window_start_serial) {
    set_capture_window(false);
  }
}

void mark(const Text* domain, std::string_view name, RangeRecord record) noexcept {
  record.style = RangeRecord::kMark;
  write_event(domain, name, record);
}

}  // namespace warpglass
