#include "inject/nvtx/ranges.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include "inject/core/guest.hpp"
#include "inject/core/writing.hpp"
#include "inject/cuda/tracing.hpp"
#include "inject/nvtx/started_ranges.hpp"
#include "journal/host_records.hpp"

namespace warpglass {
namespace {

struct Trigger {
  bool is_set = false;
  std::string_view name;
  std::string_view domain;
};

constinit thread_local RangeStack* stack = nullptr;
constinit std::atomic<uint32_t> window_start_serial;
constinit Trigger trigger;
constinit bool records_ranges = false;
pthread_key_t stack_key;

bool is_wanted() { return records_ranges && is_recording(); }

bool opens_window(const Text* domain, std::string_view name) {
  return trigger.is_set && name == trigger.name &&
         (trigger.domain == "*" || trigger.domain == (domain ? domain->text : "")) &&
         !is_sandboxed() && set_capture_window(true);
}

bool has_own_stack() {
  return stack != nullptr &&
         stack->owner.attachment == this_process->attachment.load(std::memory_order_relaxed);
}

// Makes the thread's stack, or takes over the one from before a fork, and shows it to the recorder.
[[gnu::noinline]] bool make_stack() noexcept {
  const OwnSystemCalls allowed;
  if (!allowed) {
    return false;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  if (stack == nullptr) {
    void* memory =
        mmap(nullptr, sizeof *stack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
      switch_off("it ran out of memory");
      return false;
    }
    stack = static_cast<RangeStack*>(memory);
    stack->recorded_generation = control->capture_generation;
    pthread_setspecific(stack_key, stack);
  }
  attach();
  stack->owner = {static_cast<uint32_t>(syscall(SYS_gettid)), this_process->attachment};
  if (records_ranges) {
    define(RangeTablesRecord{.tid = stack->owner.tid,
                             .pushed = reinterpret_cast<uint64_t>(stack),
                             .started = reinterpret_cast<uint64_t>(&started_ranges),
                             .attachment = stack->owner.attachment});
  }
  return true;
}

void free_stack(void* ended) {
  const InsideCollector inside;
  stack = nullptr;
  if (const OwnSystemCalls allowed; allowed) {
    munmap(ended, sizeof *stack);
  }
}

[[gnu::noinline]] void count_too_deep() noexcept {
  using namespace std::string_view_literals;
  ++stack->too_deep;
  write(LossRecord{.count = 1}, "nvtx\0ranges nested over 4,096 deep"sv);
}

// Copies the name to just above that of the newest range. Where room runs out, the copy is cut.
std::string_view keep_name(std::string_view name) {
  const size_t offset =
      stack->size > 0 ? stack->entries[stack->size - 1].name.end() - stack->names : 0;
  name = name.substr(0, std::min(sizeof stack->names - offset, kLongestTail));
  name.copy(stack->names + offset, name.size());
  return {stack->names + offset, name.size()};
}

// Domains have their own nesting, so a range may end beneath newer ones. Their names move down with
// them, or two domains that always overlap would use up the room.
[[gnu::noinline]] void close_gap(OpenRange* gap, OpenRange* end) {
  char* target = stack->names + (gap->name.data() - stack->names);
  for (; gap + 1 != end; ++gap) {
    *gap = gap[1];
    std::memmove(target, gap->name.data(), gap->name.size());
    gap->name = {target, gap->name.size()};
    target += gap->name.size();
  }
}

[[gnu::noinline]] void repeat_open_ranges(uint32_t generation) {
  stack->recorded_generation = generation;
  if (has_own_stack()) {
    record_started_ranges(stack->owner, generation);
  }
  for (const OpenRange& range : open_ranges()) {
    write(range.record, range.name);
  }
}

OpenRange* newest_in(const Text* domain) {
  for (size_t i = stack->size; i > 0; --i) {
    if (stack->entries[i - 1].domain == domain) {
      return &stack->entries[i - 1];
    }
  }
  return nullptr;
}

}  // namespace

constinit StartEndObserver start_end_observer{};
constinit void (*push_pop_observer)(bool, std::string_view) noexcept = nullptr;

void prepare_ranges() {
  [[maybe_unused]] static const bool is_prepared = [] {
    records_ranges = setting_has("trace", "nvtx");
    trigger = {setting("capture") == "nvtx", setting("capture_range"), setting("capture_domain")};
    return pthread_key_create(&stack_key, free_stack) == 0;
  }();
}

std::span<const OpenRange> open_ranges() {
  return stack ? std::span(stack->entries, stack->size) : std::span<OpenRange>();
}

void record_open_ranges() {
  const uint32_t generation = control->capture_generation.load(std::memory_order_relaxed);
  if (stack != nullptr && stack->recorded_generation != generation && is_wanted()) [[unlikely]] {
    repeat_open_ranges(generation);
  }
}

[[gnu::flatten]] int push_range(const Text* domain, std::string_view name,
                                const RangeRecord& record) noexcept {
  if (!has_own_stack() && !make_stack()) [[unlikely]] {
    return -1;
  }
  if (stack->size == RangeStack::kDeepest) [[unlikely]] {
    count_too_deep();
    return -1;
  }
  const OpenRange* parent = newest_in(domain);
  OpenRange& range = stack->entries[stack->size];
  range.opened_window = opens_window(domain, name);
  record_open_ranges();
  range.name = keep_name(name);
  ++stack->size;
  range.domain = domain;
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
  if (push_pop_observer != nullptr && !is_sandboxed()) [[unlikely]] {
    push_pop_observer(true, name);
  }
  return range.depth;
}

[[gnu::flatten]] int pop_range(const Text* domain) noexcept {
  if (stack != nullptr && stack->too_deep > 0) [[unlikely]] {
    --stack->too_deep;
    return -1;
  }
  OpenRange* range = stack ? newest_in(domain) : nullptr;
  if (range == nullptr) {
    return -1;
  }
  if (push_pop_observer != nullptr && !is_sandboxed()) [[unlikely]] {
    push_pop_observer(false, range->name);
  }
  if (is_wanted()) {
    record_open_ranges();
    write(RangePopRecord{.serial = range->record.serial, .ticks = now()});
  }
  if (range->opened_window) {
    set_capture_window(false);
  }
  const int depth = range->depth;
  OpenRange* end = stack->entries + stack->size--;
  if (range + 1 != end) [[unlikely]] {
    close_gap(range, end);
  }
  return depth;
}

uint32_t start_range(const Text* domain, std::string_view name, RangeRecord record) noexcept {
  if (is_sandboxed() || (!has_own_stack() && !make_stack())) {
    return 0;
  }
  const NewRange range = number_started_range();
  record.style = RangeRecord::kStart;
  record.serial = range.serial;
  record.domain = domain ? domain->id : 0;
  if (opens_window(domain, name)) {
    window_start_serial = record.serial;
  }
  if (start_end_observer.started != nullptr) {
    guarded([&] { start_end_observer.started(record.serial, domain, name); });
  }
  record_open_ranges();
  const uint32_t generation = control->capture_generation;
  record.ticks = now();
  if (is_wanted()) {
    write(record, name);
  }
  if (range.slot != nullptr) {
    keep_started_range(*range.slot, stack->owner, generation, record, name);
  }
  return record.serial;
}

void end_range(uint32_t serial) noexcept {
  if (serial == 0 || is_sandboxed()) {
    return;
  }
  forget_started_range(serial, records_ranges);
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
  if (is_wanted()) {
    record_open_ranges();
    record.style = RangeRecord::kMark;
    record.domain = domain ? domain->id : 0;
    record.ticks = now();
    write(record, name);
  }
}

}  // namespace warpglass
