#include "base/error.hpp"
#include "ui/cli/analysis_output.hpp"
#include "ui/cli/capture_options.hpp"
#include "ui/cli/command.hpp"
#include "ui/cli/gpu_metrics_options.hpp"
#include "ui/cli/host_options.hpp"
#include "ui/text/terminal.hpp"
#include "workflow/diagnose/diagnosis.hpp"

namespace warpglass {
namespace {

class DiagnoseCommand {
 public:
  int run(Options& options) {
    declare(options);
    options.parse();
    output_.check();
    if (runs_ != 1 && runs_ != 2) {
      fail<UsageError>("--runs takes 1, or 2 to take the counters in a second run.");
    }
    if (runs_ == 1 && replay_mode_ == "kernel") {
      fail<UsageError>("--replay-mode kernel is for a second run: add --runs 2.");
    }
    if (runs_ == 2 && has_no_counters_) {
      fail<UsageError>("--runs 2 is for taking counters, so it does not go with --no-counters.");
    }
    has_format_ = options.was_given("--format");
    RecordingPlan plan = capture_.make_plan(host_.checked_trace());
    host_.add_to(plan);
    plan.kept_files = has_format_ ? KeptFiles::kOutput : KeptFiles::kNone;
    std::optional<SecondRun> second_run;
    if (runs_ == 2) {
      second_run.emplace(plan, replay_mode_);
      plan.kept_files = KeptFiles::kAll;
      notice("the program will be run a second time, to measure its main kernels.{}",
             std::filesystem::is_fifo("/dev/stdin")
                 ? " Its input is a pipe, so that run gets only what the first one leaves."
                 : "");
    }
    gpu_metrics_.add_to(plan, true);
    return end_like_program(diagnose(
        {.plan = std::move(plan),
         .reports = capture_.make_output(),
         .range = output_.analysis.range,
         .second_run = std::move(second_run),
         .uses_counters = !has_no_counters_,
         .shows_again = has_format_,
         .analyze = [this](const Path& report) { return analyze_leniently(Report(report)); },
         .show = std::bind_front(&DiagnoseCommand::show, this),
         .show_note =
             [](const std::string& note) {
               fmt::print(stderr, "{}", Style(stderr).yellow(wrap(note, "Note: ")));
             }}));
  }

 private:
  void declare(Options& options) {
    host_.cuda_backtrace = "sync,memory";
    host_.python_backtrace = "cuda";
    host_.python_sampling = true;
    host_.sampling_hz = "1000";  // Its calibration takes every traced step to be slowed alike.
    host_.pytorch = true;
    host_.trace.insert(host_.trace.end(), {"cublas", "cudnn"});
    gpu_metrics_.frequency_hz = kSustainedSampleHz;
    options.value("--runs", runs_, "With 2, run the program again to take the counters");
    options.choice("--replay-mode", replay_mode_, {"spread", "kernel"},
                   "With kernel, the second run replays launches, and so needs no repeats");
    options.flag("--no-counters", has_no_counters_,
                 "Explain kernels from their code, as where counters are refused");
    capture_.declare_sharing(options);
    output_.declare(options, "--format");
    output_.names_report = true;
    capture_.declare(options);
    host_.declare(options);
    gpu_metrics_.declare(options);
    options.examples(
        "  warpglass diagnose ./app\n"
        "  warpglass diagnose --range step python train.py\n"
        "  warpglass diagnose --delay 60 --duration 10 python serve.py");
  }

  // A misspelt range or question must not cost the user the findings of a long run.
  Analysis analyze_leniently(const Report& report) {
    try {
      return analyze(report, output_.analysis);
    } catch (const Error& error) {
      notice("{}", error.what());
      output_.analysis = {};
      return analyze(report, output_.analysis);
    }
  }

  void show(const Analysis& analysis, const Path& report, bool is_last) const {
    const bool is_output = is_last && has_format_;
    std::fputs(is_output ? "" : "\n", stderr);
    (is_last ? output_ : AnalysisOutput{.is_brief = output_.is_brief})
        .print(analysis, report, analysis.findings.empty(), is_output ? stdout : stderr);
  }

  CaptureOptions capture_;
  HostOptions host_;
  GpuMetricsOptions gpu_metrics_;
  AnalysisOutput output_;
  int64_t runs_ = 1;
  std::string replay_mode_ = "spread";
  bool has_no_counters_ = false;
  bool has_format_ = false;
};

const Command kDiagnose("diagnose", Command::kRecord, "Record a program and say what to fix first",
                        [](Options& options) { return DiagnoseCommand().run(options); });

}  // namespace
}  // namespace warpglass
