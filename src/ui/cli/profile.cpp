#include "analysis/timeline/report_steps.hpp"
#include "base/error.hpp"
#include "ui/cli/capture_options.hpp"
#include "ui/cli/command.hpp"
#include "ui/cli/export.hpp"
#include "ui/cli/gpu_metrics_options.hpp"
#include "ui/cli/host_options.hpp"
#include "ui/cli/session_options.hpp"
#include "ui/text/closing.hpp"
#include "ui/text/stats_output.hpp"
#include "ui/text/unfinished_work.hpp"

namespace warpglass {
namespace {

// Options of other tools' scripts that change nothing here.
void accept_others(Options& options) {
  options.ignored_boolean("--trace-fork-before-exec", "forked children are always followed");
  options.ignored_boolean("--cuda-event-trace", "events are always recorded, from their calls");
  options.ignored_boolean("-x,--stop-on-exit", "a recording always ends with its program");
  options.ignored_boolean("--resolve-symbols", "symbols are always resolved");
  options.ignored_boolean("--gpuctxsw", "the GPU's context switches are not recorded");
  options.ignored_boolean("--nic-metrics", "network adapters are not sampled");
  for (const char* flag : {"--cuda-um-cpu-page-faults", "--cuda-um-gpu-page-faults"}) {
    options.ignored_boolean(flag, "page faults are not recorded");
  }
  options.ignored("--python-functions-trace", true, "--python-sampling shows Python's functions");
  options.ignored_boolean("--flush-on-cudaprofilerstop",
                          "a window's GPU records are always awaited");
  options.ignored_boolean("--discard-environment", "only variables that concern CUDA are stored");
  for (const char* flag :
       {"--opengl-gpu-workload", "--vulkan-gpu-workload", "--osrt-file-access"}) {
    options.ignored(flag, true, "only the calls are recorded");
  }
  for (const char* flag : {"--osrt-backtrace-depth", "--osrt-backtrace-stack-size"}) {
    options.ignored(flag, true, "stacks have one limit");
  }
  for (const char* flag : {"--event-sample", "--cpu-core-events", "--os-events", "--ftrace"}) {
    options.ignored(flag, true, "the CPU's counters and the kernel's events are not recorded");
  }
  options.ignored("--cuda-flush-interval", true, "records are written several times a second");
  options.ignored("--gpu-metrics-set", true, "each chip has one set");
  for (const char* flag : {"--sampling-period", "--samples-per-backtrace"}) {
    options.ignored(flag, true, "--sampling-frequency sets the rate, and each sample has a stack");
  }
}

int run_profile(Options& options) {
  CaptureOptions capture;
  HostOptions host;
  GpuMetricsOptions gpu_metrics;
  SessionOptions session;
  bool prints_stats = false;
  Words exports;
  capture.declare(options);
  host.declare(options);
  gpu_metrics.declare(options);
  session.declare(options);
  options.boolean("--stats", prints_stats, "Print statistics on standard output at the end");
  options.list("--export", exports, "Also write the report as these types, such as sqlite");
  accept_others(options);
  options.examples(
      "  warpglass profile ./app\n"
      "  warpglass profile -o train --delay 60 --duration 5 python train.py\n"
      "  warpglass profile --start-later --session-new server python serve.py\n"
      "  warpglass profile --keep-last 10 --write-on slow-step,hang python train.py\n"
      "  warpglass profile -c nvtx -p step --capture-range-end repeat:3 python train.py");
  options.parse();

  const auto types = export_types(exports);
  RecordingPlan plan = capture.make_plan(host.checked_trace());
  host.add_to(plan);
  if (prints_stats && !options.was_given("--gpu-metrics-frequency")) {
    gpu_metrics.frequency_hz = kSustainedSampleHz;
  }
  gpu_metrics.add_to(plan, prints_stats);
  if (options.was_given("--gpu-metrics-frequency") && plan.gpu_metrics.devices.empty()) {
    notice("--gpu-metrics-frequency has no effect without --gpu-metrics-devices.");
  }
  session.add_to(plan);
  plan.kept_files = prints_stats ? KeptFiles::kOutput : KeptFiles::kNone;
  ReportOutput output = capture.make_output();
  output.on_report = [&](const Path& path) {
    const Report report(path);
    define_steps_view(report);
    print_closing_summary(report, stderr);
    if (plan.flight) {
      print_unfinished(report, stderr);
    }
    if (prints_stats) {
      print_default_stats(report, stdout);
      if (std::fflush(stdout) != 0) {
        fail("cannot write the statistics: {}.", system_error_text());
      }
    }
    for (const ExportType* type : types) {
      const Path target = Path(path).replace_extension(type->suffix);
      if (!capture.overwrites && std::filesystem::exists(target)) {
        fail("{} exists. Use `warpglass export -o` for another name, or -f next time.",
             target.string());
      }
    }
    export_beside(report, types);
  };
  return end_like_program(record_reports(plan, output));
}

const Command kProfile("profile", Command::kRecord, "Record a program's timeline", run_profile);

}  // namespace
}  // namespace warpglass
