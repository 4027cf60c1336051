// What the shims and CUDA tracing call to record the host's side.
#include "shims/hooks.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <array>
#include <bitset>
#include <charconv>

#include "collector/cuda/calls.hpp"
#include "collector/cuda/tracing.hpp"
#include "collector/guest.hpp"
#include "collector/host/capture.hpp"
#include "collector/host/loaded_code.hpp"
#include "collector/host/python.hpp"
#include "collector/nvtx/ranges.hpp"
#include "collector/writing.hpp"

namespace warpglass {
namespace {

static_assert(kNoValue == OsCallRecord::kUnknown);
constexpr Ticks kNever = ~Ticks{0};

struct Settings {
  Ticks os_threshold = 0;
  Ticks blocking_time = 0;  // A call that took this long is likely to block again.
  StackParts host_parts;
  bool python_at_cuda_calls = false;
  bool native_at_library_calls = false;
  // How long a CUDA call of each category must take to get its native stack.
  std::array<Ticks, kCallCategoryNames.size()> cuda_thresholds{};
};

constinit Settings settings;
constinit std::atomic<bool> is_prepared;

bool is_wanted() {
  return is_prepared.load(std::memory_order_acquire) && is_recording() &&
         !this_thread.is_inside_collector;
}

// Gives the thread's open call its stack.
void record_call_stack(bool with_native) {
  if (!with_native && !settings.python_at_cuda_calls) {
    return;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  const Ticks start = now();
  if (const StackKey stack = capture_stack({with_native, settings.python_at_cuda_calls})) {
    write(CallStackRecord{.cost_ticks = static_cast<uint32_t>(now() - start), .stack = stack});
  }
}

// OS calls ---------------------------------------------------------------------------------------

constinit TracedFunction gil_wait{"os", "pthread_cond_timedwait", "gil"};

// For each function, whether this thread's last call to it returned quickly.
constinit thread_local std::bitset<256> was_quick;

// A shim's rows lie 64 bytes apart.
uint32_t id_of(const TracedFunction& function) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(&function) / 64) | 1U << 31;
}

uint32_t define_function(TracedFunction& function) {
  attach();
  std::atomic_ref defined_in(function.interned);
  if (defined_in != this_process->attachment) {
    std::array<char, 64> tail;
    char* end = stpcpy(stpcpy(tail.data(), function.name) + 1, function.category);
    define(OsFunctionRecord{.function = id_of(function)}, {tail.data(), end});
    defined_in = this_process->attachment;
  }
  return id_of(function);
}

// The interpreter frees a frame's memory while it still points to the frame.
StackKey capture_os_stack(std::string_view category) {
  return capture_stack(
      {settings.host_parts.native, settings.host_parts.python && category != "memory"});
}

// A call that is likely to block is announced, so that one that never returns is in the report.
// Its stack is then taken before the wait, and not after it with a lock held.
bool begin_os_call(OsCall& call) {
  if (!is_wanted()) {
    return false;
  }
  const std::string_view category = call.function->category;
  const bool is_wait = category == "wait";
  if (is_wait && call.function->name == std::string_view(gil_wait.name) &&
      is_part_of_gil(call.object)) {
    call.function = &gil_wait;
  }
  call.was_announced =
      is_wait || category == "lock" ||
      (category != "memory" && !was_quick[id_of(*call.function) % was_quick.size()]);
  if (!call.was_announced) {
    call.start = now();
    return true;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  if (is_wait && settings.python_at_cuda_calls) {
    lend_python_stack_to_autograd();
  }
  record_open_ranges();
  const uint32_t function = define_function(*call.function);
  call.stack = capture_os_stack(category);
  call.start = now();
  write(OsWaitRecord{.function = function, .start = call.start, .stack = call.stack});
  return true;
}

void end_os_call(OsCall& call, int64_t result, int64_t bytes) {
  OsCallRecord record{.start = call.start, .end = now(), .result = result, .bytes = bytes};
  const Ticks duration = record.end - record.start;
  was_quick[id_of(*call.function) % was_quick.size()] = duration < settings.blocking_time;
  if (duration < settings.os_threshold && !call.was_announced) {
    return;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  take_back_python_stack();
  if (duration >= settings.os_threshold && is_recording()) {
    record_open_ranges();
    record.function = define_function(*call.function);
    record.stack = call.was_announced ? call.stack : capture_os_stack(call.function->category);
  }
  write(record);
}

// Libraries --------------------------------------------------------------------------------------

bool enter_call(TracedFunction& function) {
  if (!is_wanted()) {
    return false;
  }
  std::atomic_ref name(function.interned);
  if (name == 0) {
    guarded([&] { name = intern_call_name(function.domain, function.name, function.category); });
  }
  record_open_ranges();
  if (!write(CallEnterRecord{.name = static_cast<TextId>(name), .ticks = now()})) {
    return false;
  }
  // Other calls are placed by the stacks of the launches that they make.
  const std::string_view category = function.category;
  if (category == "wait" || category == "message" || category == "collective") {
    record_call_stack(settings.native_at_library_calls);
  }
  return true;
}

void exit_call(int64_t result, int64_t bytes) {
  const Ticks ticks = now();
  if (bytes != kNoValue) {
    write(CallBytesRecord{.bytes = bytes});
  }
  write(CallExitRecord{.result = result == kNoValue ? 0 : static_cast<int32_t>(result),
                       .ticks = ticks});
}

const Text* operator_domain() {
  static constinit std::atomic<const Text*> domain;
  if (domain == nullptr) {
    prepare_ranges();
    guarded([] { domain = &intern("PyTorch"); });
  }
  return domain;
}

void push_operator(const char* name) { push_range(operator_domain(), name, {}); }
void pop_operator() { pop_range(operator_domain()); }

// Timer samples ----------------------------------------------------------------------------------

uint64_t number_setting(std::string_view name, uint64_t if_absent = 0) {
  const std::string_view value = setting(name);
  uint64_t number = if_absent;
  std::from_chars(value.begin(), value.end(), number);
  return number;
}

int64_t timer_period_ns() {
  return find_recorder() ? static_cast<int64_t>(number_setting("timer_period_ns")) : 0;
}

void take_sample(const void* context, int64_t weight_ns) {
  if (!is_wanted() || this_thread.is_writing) {
    return;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  const greg_t* saved = static_cast<const ucontext_t*>(context)->uc_mcontext.gregs;
  const auto at = [&](int index) { return static_cast<uint64_t>(saved[index]); };
  const Ticks ticks = now();
  const StackKey stack = capture_interrupted_stack(
      {at(REG_RIP), at(REG_RSP), at(REG_RBP), at(REG_RBX)}, {true, settings.host_parts.python});
  write(TimerSampleRecord{
      .cpu = sched_getcpu(), .ticks = ticks, .stack = stack, .weight_ns = weight_ns});
}

// Stacks at CUDA calls ---------------------------------------------------------------------------

constinit thread_local Ticks cuda_call_start = 0;

Ticks threshold_of(CallCategory category) {
  return settings.cuda_thresholds[static_cast<size_t>(category)];
}

// A wait may never end, so its stack is taken first. Any other call's is taken last, when the GPU
// already has the work.
bool is_taken_first(CallCategory category) {
  const bool is_wait =
      category >= CallCategory::kDeviceWait && category <= CallCategory::kEventWait;
  return is_wait && (threshold_of(category) == 0 || threshold_of(category) == kNever);
}

void on_cuda_call_entered(CallCategory category) {
  if (is_taken_first(category)) {
    record_call_stack(threshold_of(category) == 0);
  } else if (threshold_of(category) != 0 && threshold_of(category) != kNever) {
    cuda_call_start = now();
  }
}

void on_cuda_call_leaving(CallCategory category) {
  const Ticks threshold = threshold_of(category);
  if (!is_taken_first(category)) {
    record_call_stack(threshold == 0 ||
                      (threshold != kNever && now() - cuda_call_start >= threshold));
  }
}

// After the collector's own constructor.
[[gnu::constructor(102)]] void prepare() {
  if (!find_recorder()) {
    return;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  const uint64_t ticks_per_ms =
      control->uses_tsc != 0 ? number_setting("tsc_ticks_per_ms") : 1'000'000;
  const auto ticks_of = [&](uint64_t ns) {
    return ns == kNever ? kNever : static_cast<Ticks>(1e-6 * ns * ticks_per_ms);
  };
  settings.os_threshold = ticks_of(number_setting("osrt_threshold_ns"));
  settings.blocking_time = ticks_of(100'000);
  settings.python_at_cuda_calls = !setting("python_backtrace").empty();
  settings.host_parts = {!setting("native_stacks").empty(),
                         settings.python_at_cuda_calls || !setting("python_sampling").empty()};

  for (size_t index = 0; index < kCallCategoryNames.size(); ++index) {
    std::array<char, 64> name{};
    kCallCategoryNames[index].copy(stpcpy(name.data(), "stack_ns_"), name.size() / 2);
    settings.cuda_thresholds[index] = ticks_of(number_setting(name.data(), kNever));
    settings.native_at_library_calls |= settings.cuda_thresholds[index] != kNever;
  }
  if (settings.native_at_library_calls || settings.python_at_cuda_calls) {
    cuda_call_observer = {on_cuda_call_entered, on_cuda_call_leaving};
  }
  // Before there are threads, since a thread sanitizer cannot see how NVTX orders its start-up.
  prepare_ranges();
  prepare_loaded_code();
  find_python();
  dlerror();
  is_prepared = true;
}

// An embedded interpreter has been loaded by the time that it uses CUDA.
const CuptiClient kLatePython(
    [] {
      find_python();
      dlerror();
      return false;
    },
    [](uint32_t, uint32_t, const void*) {});

}  // namespace
}  // namespace warpglass

extern "C" constinit const warpglass::ShimHooks warpglass_shim_hooks = {
    warpglass::begin_os_call,
    warpglass::end_os_call,
    warpglass::enter_call,
    warpglass::exit_call,
    warpglass::push_operator,
    warpglass::pop_operator,
    warpglass::timer_period_ns,
    warpglass::take_sample,
    [](const char* text) { warpglass::tell_user(text); }};
