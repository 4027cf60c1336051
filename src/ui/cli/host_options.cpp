#include "ui/cli/host_options.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"
#include "journal/watch_records.hpp"
#include "nvidia/cuda_calls.hpp"
#include "record/cpu/host_probe.hpp"
#include "record/cpu/sampling_pace.hpp"

namespace warpglass {
namespace {

constexpr int64_t kFastestSamplingHz = 20'000;
constexpr int64_t kLongestThresholdNs = 3'600'000'000'000;

// Each has a library of its own in src/inject/shims.
const Words kShims = {"osrt", "cublas", "cudnn", "nccl", "mpi", "openacc", "opengl", "vulkan"};
const Words kCallKinds = {"all", "kernel", "memory", "sync", "other"};
const Words kPythonBacktraces = {"cuda", "true", "none", "false"};

std::string shim_file(const std::string& name) { return text("libwarpglass-{}.so", name); }

std::string_view kind_of(CallCategory category) {
  using enum CallCategory;
  if (category == kLaunch || category == kGraphLaunch) {
    return "kernel";
  }
  if (category == kCopy || category == kMemset || category == kAllocate || category == kFree) {
    return "memory";
  }
  const bool waits = category == kDeviceWait || category == kStreamWait || category == kEventWait;
  return waits ? "sync" : "other";
}

// `request` is a list such as "kernel,sync:5000".
void plan_cuda_stacks(const std::string& request, RecordingPlan& plan) {
  for (const std::string& item : split(request, ',')) {
    const size_t colon = std::min(item.find(':'), item.size());
    const std::string kind = item.substr(0, colon) == "true" ? "all" : item.substr(0, colon);
    const int64_t threshold_ns =
        colon == item.size() ? 0 : parse_number<int64_t>(item.substr(colon + 1)).value_or(-1);
    if (item == "none" || item == "false") {
      continue;
    }
    if (!contains(kCallKinds, kind) || threshold_ns < 0 || threshold_ns > kLongestThresholdNs) {
      fail<UsageError>(
          "--cudabacktrace takes {} or none, each with an optional :NANOSECONDS, not {}.",
          join(kCallKinds, ", "), item);
    }
    for (size_t index = 0; index < kCallCategoryNames.size(); ++index) {
      if (kind == "all" || kind == kind_of(static_cast<CallCategory>(index))) {
        plan.settings[text("stack_ns_{}", kCallCategoryNames[index])] =
            std::to_string(threshold_ns);
      }
    }
  }
}

// Only thresholds depend on it, so a percent of error does no harm. The tightest of a few tries
// counts, since we may be preempted between two reads.
int64_t measure_tsc_ticks_per_ms() {
  const auto read_pair = [] {
    std::tuple<uint64_t, uint64_t, int64_t> best{UINT64_MAX, 0, 0};
    for (int attempt = 0; attempt < 3; ++attempt) {
      const uint64_t before = read_cycle_counter();
      const int64_t ns = monotonic_now_ns();
      best = std::min(best, {read_cycle_counter() - before, before, ns});
    }
    return std::pair(std::get<1>(best), std::get<2>(best));
  };
  const auto [first_ticks, first_ns] = read_pair();
  usleep(200);
  const auto [ticks, ns] = read_pair();
  return static_cast<int64_t>(1e6 * static_cast<double>(ticks - first_ticks) / (ns - first_ns));
}

HostPlan plan_sampling(const HostOptions& options, RecordingPlan& plan) {
  const bool is_paced = options.sampling_hz == "auto";
  const int64_t hz =
      is_paced ? kFullRateHz : parse_number<int64_t>(options.sampling_hz).value_or(0);
  if (hz < 1 || hz > kFastestSamplingHz) {
    fail<UsageError>("--sampling-frequency takes auto or 1 to {} Hz, not {}.", kFastestSamplingHz,
                     options.sampling_hz);
  }
  const int64_t period_ns = 1'000'000'000 / hz;
  const bool samples = options.sample != "none" || options.python_sampling;
  const bool uses_timer = samples && options.sampler == "timer";
  const std::string& states =
      options.thread_states.empty() ? options.sample : options.thread_states;
  HostPlan host{
      .sampler = {.period_ns = samples && !uses_timer ? period_ns : 0,
                  .states = states != "none",
                  .backtrace = options.backtrace == "none" ? Backtrace::kNone
                               : options.backtrace == "fp" ? Backtrace::kFramePointers
                                                           : Backtrace::kTables,
                  .promptly = options.python_sampling && !uses_timer,
                  .starts_enabled = !plan.capture.is_program_driven && plan.capture.delay_s == 0},
      .uses_perf = options.sampler != "proc",
      .reads_python = options.python_sampling && !uses_timer};
  // Without threads' states, the waits that need the full rate would go unnoticed. Python's frames
  // let the analysis blame a short gap on a data loader, which takes a sample in each gap.
  if (is_paced && host.sampler.period_ns > 0 && host.sampler.states && !options.python_sampling) {
    host.sampler.sparse_period_ns = 1'000'000'000 / kSparseRateHz;
  }
  if (host.uses_perf && (host.sampler.period_ns > 0 || host.sampler.states) && !is_perf_allowed()) {
    const std::string refusal = text("perf_event_open is refused here ({})", system_error_text());
    const char* remedy = "kernel.perf_event_paranoid=2 or a container's CAP_PERFMON allows it";
    if (options.sampler == "perf") {
      fail("{}. {}, and --sampler=auto does without.", refusal, remedy);
    }
    host.uses_perf = false;
    plan.notices.push_back(text(
        "{}, so thread states are read from /proc every 5 ms or so, and miss shorter waits. {}{}.",
        refusal,
        host.sampler.period_ns > 0
            ? "Samples hold only Python frames; --sampler=timer adds native ones. "
            : "",
        remedy));
  }
  host.reads_python |= !host.uses_perf && host.sampler.period_ns > 0;
  if (host.reads_python || options.python_sampling) {
    plan.settings["python_sampling"] = "true";
  }
  if (uses_timer) {
    plan.preloads.push_back(shim_file("timer"));
    plan.settings["timer_period_ns"] = std::to_string(period_ns);
  }
  return host;
}

}  // namespace

void HostOptions::declare(Options& options) {
  const Words scopes = {"process-tree", "cpu", "system-wide", "none"};
  options.list("-t,--trace", trace,
               text("What to trace: cuda, nvtx, {} or none", join(kShims, ", ")));
  options.suggest("--trace", split("cuda,nvtx,none," + join(kShims, ","), ','));
  options.choice("-s,--sample", sample, scopes, "Sample the stacks of running threads");
  options.choice("--cpuctxsw", thread_states, scopes, "Record threads' states; on with --sample");
  options.choice("--sampler", sampler, {"auto", "perf", "proc", "timer"},
                 "How to sample: auto is perf, or proc where that is refused");
  options.value("--sampling-frequency", sampling_hz,
                text("Samples a second; auto is {}, and {} once the program repeats itself",
                     kFullRateHz, kSparseRateHz));
  options.choice("-b,--backtrace", backtrace, {"auto", "dwarf", "lbr", "fp", "none"},
                 "Unwind samples by tables (auto, dwarf), by frame pointers, or not at all");
  options.value("--osrt-threshold", os_threshold_ns, "The shortest OS call to record, in ns");
  options.optional_value(
      "--cudabacktrace", cuda_backtrace, split(join(kCallKinds, " ") + " none true false", ' '),
      "Native stacks at CUDA calls: all, kernel, memory, sync or other, each with an "
      "optional :NS that a call must last");
  options.optional_value("--python-backtrace", python_backtrace, kPythonBacktraces,
                         "Python stacks at CUDA and OS calls");
  options.boolean("--python-sampling", python_sampling, "Python frames in samples and OS calls");
  options.boolean(
      "--pytorch", pytorch, "Show PyTorch's operators as ranges",
      {"autograd-nvtx", "autograd-shapes-nvtx", "functions-trace", "functions-trace-shapes"});
  options.ignored("--python-sampling-frequency", true, "--sampling-frequency sets it");
  options.ignored("--osrt-backtrace-threshold", true, "every recorded OS call has its stack");
  options.ignored("--mpi-impl", true, "every implementation of MPI is traced alike");
}

Words HostOptions::checked_trace() const {
  const Words untraced = {"ucx",
                          "cusparse",
                          "cusparse-verbose",
                          "cusolver",
                          "cusolver-verbose",
                          "openmp",
                          "oshmem",
                          "syscall",
                          "gds",
                          "nvvideo",
                          "opengl-annotations",
                          "vulkan-annotations"};
  Words checked;
  const auto add = [&](const std::string& name) {
    if (!contains(checked, name)) {
      checked.push_back(name);
    }
  };
  for (const std::string& name : trace) {
    if (name == "cuda" || name == "nvtx" || contains(kShims, name)) {
      add(name);
    } else if (name == "python-gil") {  // Waits for the GIL are OS calls.
      add("osrt");
    } else if (name == "cuda-sw" || name == "cuda-hw" || name == "cublas-verbose") {
      add(name.substr(0, name.find('-')));
      if (name != "cuda-sw") {
        notice("-t {} has no effect beyond that of -t {}.", name, name.substr(0, name.find('-')));
      }
    } else if (contains(untraced, name)) {
      notice("-t {} has no effect: Warpglass does not trace it.", name);
    } else if (name != "none") {
      fail<UsageError>("-t takes cuda, nvtx, {} or none, not {}.", join(kShims, ", "), name);
    }
  }
  if (pytorch) {
    add("nvtx");
  }
  return checked;
}

void HostOptions::add_to(RecordingPlan& plan) const {
  if (os_threshold_ns < 0 || os_threshold_ns > kLongestThresholdNs) {
    fail<UsageError>("--osrt-threshold takes nanoseconds, from 0 up to an hour.");
  }
  if (!contains(kPythonBacktraces, python_backtrace)) {
    fail<UsageError>("--python-backtrace takes cuda or none, not {}.", python_backtrace);
  }
  if (sample == "system-wide" || thread_states == "system-wide") {
    notice("only the program and its descendants are sampled, not the whole system.");
  }
  const Words traced = split(plan.settings["trace"], ',');
  for (const std::string& name : traced) {
    if (contains(kShims, name)) {
      plan.preloads.push_back(shim_file(name));
    }
  }
  if (contains(traced, "openacc")) {
    plan.environment.emplace("ACC_PROFLIB", shim_file("openacc"));
  }
  if (pytorch) {
    plan.preloads.push_back(shim_file("pytorch"));
    plan.settings[kOperatorsSetting] = "true";
  }
  plan.settings["tsc_ticks_per_ms"] = std::to_string(measure_tsc_ticks_per_ms());
  plan.settings["osrt_threshold_ns"] = std::to_string(os_threshold_ns);
  if (backtrace != "none") {
    plan.settings["native_stacks"] = "true";
  }
  if (python_backtrace == "cuda" || python_backtrace == "true") {
    plan.settings["python_backtrace"] = "true";
  }
  plan_cuda_stacks(cuda_backtrace, plan);
  plan.probes.push_back(make_host_probe(plan_sampling(*this, plan)));
}

}  // namespace warpglass
