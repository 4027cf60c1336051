#include "inject/watch/driver_calls.hpp"

#include <bit>

#include "inject/core/guest.hpp"
#include "inject/core/texts.hpp"
#include "inject/core/writing.hpp"
#include "inject/cuda/launch_calls.hpp"
#include "inject/shims/call_sizes.hpp"
#include "inject/watch/driver.hpp"
#include "inject/watch/late_tracing.hpp"
#include "inject/watch/launch_odds.hpp"
#include "inject/watch/launch_timing.hpp"
#include "inject/watch/reading_gate.hpp"
#include "inject/watch/work_names.hpp"
#include "nvidia/cuda_calls.hpp"

namespace warpglass {
namespace {

enum class Effect : uint8_t {
  kOther,
  kLaunch,
  kConfiguredLaunch,
  kGraphLaunch,
  kWait,
  kBeginCapture,
  kEndCapture,
  kUnload,
  kEndContext,
  kMayEndPrimaryContext,
  kEndPrimaryContext,
};

constexpr int8_t kNoStream = -1;

// What TracedFunction::interned holds for these calls.
struct CallFacts {
  TextId name;
  Effect effect;
  int8_t stream_argument;
  bool has_per_thread_stream;
  bool is_known;
};

struct OpenCall {
  CallFacts facts;
  TextId work;
  bool is_open;
  bool is_inside_gate;
  bool is_timed;
  std::optional<CUstream> captured_stream;  // Of a call that ends a capture.
  LaunchTiming timing;
};

constinit std::atomic<Watched> watched;
// The attachment that this holds for, which a forked child does not share.
constinit std::atomic<uint32_t> watched_attachment;
constinit std::atomic<int> open_captures;
constinit thread_local OpenCall open_call{};

CallFacts learn_facts(const char* symbol) {
  struct Rule {
    std::string_view name;
    Effect effect;
    int8_t stream_argument = kNoStream;
  };
  using enum Effect;
  static constexpr Rule kRules[] = {{"cuLaunchKernel", kLaunch, 8},
                                    {"cuLaunchCooperativeKernel", kLaunch, 8},
                                    {"cuLaunchKernelEx", kConfiguredLaunch},
                                    {"cuGraphLaunch", kGraphLaunch, 1},
                                    {"cuMemcpyAsync", kOther, 3},
                                    {"cuMemcpyHtoDAsync", kOther, 3},
                                    {"cuMemcpyDtoHAsync", kOther, 3},
                                    {"cuMemcpyDtoDAsync", kOther, 3},
                                    {"cuMemcpyHtoAAsync", kOther, 4},
                                    {"cuMemcpyAtoHAsync", kOther, 4},
                                    {"cuMemcpyWithAttributesAsync", kOther, 4},
                                    {"cuMemcpy3DWithAttributesAsync", kOther, 2},
                                    {"cuMemcpy2DAsync", kOther, 1},
                                    {"cuMemcpy3DAsync", kOther, 1},
                                    {"cuMemcpy3DPeerAsync", kOther, 1},
                                    {"cuMemcpyPeerAsync", kOther, 5},
                                    {"cuCtxSynchronize", kWait},
                                    {"cuStreamSynchronize", kWait},
                                    {"cuEventSynchronize", kWait},
                                    {"cuStreamBeginCapture", kBeginCapture},
                                    {"cuStreamBeginCaptureToGraph", kBeginCapture},
                                    {"cuStreamEndCapture", kEndCapture, 0},
                                    {"cuModuleUnload", kUnload},
                                    {"cuLibraryUnload", kUnload},
                                    {"cuCtxDestroy", kEndContext},
                                    {"cuGreenCtxDestroy", kEndContext},
                                    {"cuDevicePrimaryCtxRelease", kMayEndPrimaryContext},
                                    {"cuDevicePrimaryCtxReset", kEndPrimaryContext}};
  const std::string_view name = plain_call_name(symbol);
  const Rule* found = std::ranges::find(kRules, name, &Rule::name);
  const Rule rule = found != std::end(kRules) ? *found : Rule{name, kOther};
  return {intern_call_name("driver", name, name_of(categorize_cuda_call(name))), rule.effect,
          rule.stream_argument, uses_per_thread_stream(symbol), true};
}

CallFacts known_facts(TracedFunction& function) {
  return std::bit_cast<CallFacts>(
      std::atomic_ref(function.interned).load(std::memory_order_relaxed));
}

bool is_launch(Effect effect) {
  return effect >= Effect::kLaunch && effect <= Effect::kGraphLaunch;
}

// As our own calls must name it. Empty for a call that takes none.
std::optional<CUstream> stream_of(const CallFacts& facts, const CallArguments& arguments) {
  CUstream stream = nullptr;
  if (facts.effect == Effect::kConfiguredLaunch && arguments[0] != 0) {
    stream = arguments.pointer<CUlaunchConfig>(0)->hStream;
  } else if (facts.stream_argument != kNoStream) {
    stream = arguments.pointer<CUstream_st>(facts.stream_argument);
  } else {
    return std::nullopt;
  }
  return stream == nullptr && facts.has_per_thread_stream ? CU_STREAM_PER_THREAD : stream;
}

// Of the kernel or graph.
void* launched_handle(Effect effect, const CallArguments& arguments) {
  return arguments.pointer(effect == Effect::kConfiguredLaunch ? 1 : 0);
}

void as_collector(const auto& body) {
  if (const OwnSystemCalls allowed; allowed) {
    const KeepErrno keep;
    const InsideCollector inside;
    guarded(body);
  }
}

// Whether a call is to be seen, where that takes more than a glance.
[[gnu::cold, gnu::noinline]] bool admit(TracedFunction& function, const CallArguments& arguments,
                                        Watched what) {
  if (!known_facts(function).is_known) {
    guarded([&] {
      std::atomic_ref(function.interned) = std::bit_cast<uint64_t>(learn_facts(function.name));
    });
  }
  const CallFacts facts = known_facts(function);
  if (!facts.is_known || (what == Watched::kCaptures && facts.effect != Effect::kBeginCapture &&
                          facts.effect != Effect::kEndCapture)) {
    return false;
  }
  const std::optional<CUstream> stream = stream_of(facts, arguments);
  bool is_captured = false;
  if (stream && is_any_capture_open()) {
    as_collector([&] { is_captured = is_being_captured(*stream); });
  }
  if (facts.effect == Effect::kEndCapture) {
    open_call.captured_stream = is_captured ? stream : std::nullopt;
    return true;
  }
  if (facts.effect == Effect::kBeginCapture) {
    as_collector(prepare_graph_labels);
    ++open_captures;
    as_collector(wait_while_cupti_loads);
  }
  // What is captured does not run.
  return !is_captured;
}

[[gnu::cold, gnu::noinline]] void time_launch(OpenCall& call, const CallArguments& arguments,
                                              float chance) {
  if (const std::optional<CUstream> stream = stream_of(call.facts, arguments)) {
    call.timing = {.stream = *stream, .record = {.work = call.work, .chance = chance}};
    as_collector([&] { call.is_timed = begin_timing(call.timing); });
  }
}

// A kernel's first launch may load its code, so it is never timed. A window has the true times.
void consider_timing(OpenCall& call, const CallArguments& arguments) {
  if (!call.is_inside_gate || call.work == 0 || is_recording() || is_any_capture_open())
      [[unlikely]] {
    return;
  }
  if (const float chance = draw_launch(call.work); chance > 0) [[unlikely]] {
    time_launch(call, arguments, chance);
  }
}

[[gnu::cold, gnu::noinline]] void finish_timing(OpenCall& call, bool has_succeeded) {
  call.is_timed = false;
  as_collector([&] { end_timing(call.timing, has_succeeded); });
}

[[gnu::cold, gnu::noinline]] void name_work(OpenCall& call, const CallArguments& arguments) {
  const Effect effect = call.facts.effect;
  void* handle = launched_handle(effect, arguments);
  as_collector([&] {
    call.work = effect == Effect::kGraphLaunch ? name_graph(handle) : name_kernel(handle);
  });
}

void note_ended_capture() {
  for (int open = open_captures;
       open > 0 && !open_captures.compare_exchange_weak(open, open - 1);) {
  }
}

// A reset destroys the events also where the context is retained, and so may count as active.
void forget_ended_primary_context(CUdevice device, bool was_reset) {
  unsigned flags = 0;
  int is_active = 0;
  if (was_reset ||
      (watch_driver.primary_context_state(device, &flags, &is_active) == CUDA_SUCCESS &&
       is_active == 0)) {
    forget_contexts_of(device);
    forget_work_names();
  }
}

[[gnu::noinline]] void follow_up(const OpenCall& call, const CallArguments& arguments,
                                 bool has_succeeded) {
  const Effect effect = call.facts.effect;
  // A wait fails where no call is allowed, as in a host function.
  if (effect == Effect::kWait && has_succeeded) {
    as_collector(collect_timings);
  } else if (effect == Effect::kBeginCapture && !has_succeeded) {
    note_ended_capture();
  } else if (effect == Effect::kEndCapture && call.captured_stream) {
    // A call that fails ends a spoilt capture, but not one of another thread's.
    as_collector([&] {
      if (has_succeeded || !is_being_captured(*call.captured_stream)) {
        note_ended_capture();
      }
    });
  } else if (effect == Effect::kUnload) {
    forget_work_names();
  } else if (effect == Effect::kEndContext && has_succeeded) {
    as_collector([&] { forget_context(arguments.pointer(0)); });
    forget_work_names();
  } else if (effect >= Effect::kMayEndPrimaryContext && has_succeeded) {
    as_collector([&] {
      forget_ended_primary_context(arguments.integer(0), effect == Effect::kEndPrimaryContext);
    });
  }
}

Watched what_is_watched() {
  const Watched what = watched.load(std::memory_order_acquire);
  const bool holds =
      watched_attachment == this_process->attachment.load() && control->recorder_pid != 0;
  return holds ? what : Watched::kNothing;
}

}  // namespace

// A launch pushes this code out of the nearest caches, and its branches out of the predictor. So
// the usual launch runs straight through one piece of code, with the parts from other files inlined
// (inject/CMakeLists.txt), and all else is out of line.
[[gnu::hot, gnu::flatten]] bool begin_driver_call(TracedFunction& function,
                                                  const CallArguments& arguments) {
  OpenCall& call = open_call;
  const Watched what = what_is_watched();
  // Another tool's wrapper, or the program's own, may lead one call through us twice.
  if (call.is_open || this_thread.is_inside_collector || what == Watched::kNothing) [[unlikely]] {
    return false;
  }
  if (!is_launch(known_facts(function).effect) || what == Watched::kCaptures ||
      is_any_capture_open()) [[unlikely]] {
    if (!admit(function, arguments, what)) {
      return false;
    }
  }
  const CallFacts facts = call.facts = known_facts(function);
  call.work = 0;
  call.is_open = true;
  // A thread that waits holds no lock of the driver's.
  call.is_inside_gate = what == Watched::kGpuTimes && facts.effect != Effect::kWait;
  // Before the record, since an atomic change waits for all earlier stores.
  if (call.is_inside_gate) [[likely]] {
    enter_reading_gate();
  }
  write(WatchedEnterRecord{.name = facts.name, .ticks = now()});
  if (is_launch(facts.effect)) [[likely]] {
    call.work = known_work_name(launched_handle(facts.effect, arguments));
    consider_timing(call, arguments);
  }
  return true;
}

[[gnu::hot, gnu::flatten]] void end_driver_call(const CallArguments& arguments, int status) {
  OpenCall& call = open_call;
  const bool has_succeeded = status == CUDA_SUCCESS;
  if (call.is_timed) [[unlikely]] {
    finish_timing(call, has_succeeded);
  }
  if (call.is_inside_gate) [[likely]] {
    leave_reading_gate();
  }
  if (call.work == 0 && is_launch(call.facts.effect) && has_succeeded) [[unlikely]] {
    name_work(call, arguments);
  }
  write(WatchedExitRecord{.work = has_succeeded ? call.work : 0, .ticks = now()});
  if (!is_launch(call.facts.effect)) [[unlikely]] {
    follow_up(call, arguments, has_succeeded);
  }
  call.is_open = false;
}

void watch_driver_calls(Watched what) {
  watched_attachment = this_process->attachment.load();
  watched = watch_driver.is_whole ? what : Watched::kNothing;
}

bool is_any_capture_open() { return open_captures > 0; }

}  // namespace warpglass
