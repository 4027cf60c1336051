#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "cli/analysis_output.hpp"
#include "cli/capture_options.hpp"
#include "cli/command.hpp"
#include "cli/gpu_metrics_options.hpp"
#include "cli/host_options.hpp"
#include "cli/remote.hpp"
#include "cli/second_run.hpp"
#include "counters/recording_plan.hpp"
#include "render/terminal.hpp"
#include "report/schema.hpp"
#include "report/writer.hpp"

namespace warpglass {
namespace {

int64_t kernel_time_ns(const Path& report) {
  return as_integer(Report(report).scalar("SELECT sum(duration_ns)::BIGINT FROM stored.kernels"));
}

// Tells a file from another that has taken its name. Zero if there is none.
std::tuple<ino_t, time_t, long> identity_of(const Path& path) {
  struct stat file{};
  stat(path.c_str(), &file);
  return {file.st_ino, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
}

// Adds what has become known since the report was written, which stays whole all the while.
void complete_report(const Path& path, const ProgramEnd& end, const Words& notes) {
  ReportWriter report(path);
  report.database().execute(text(
      "UPDATE stored.runs SET exit_status = {} WHERE exit_status IS NULL", end.shell_status()));
  for (const std::string& note : notes) {
    report.table("notices", "run_id, text").add({1, note});
  }
  report.finish(path);
}

class Diagnosis {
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
    has_format_ = options.was_given("--format");
    RecordingPlan plan = capture_.make_plan(host_.checked_trace());
    host_.add_to(plan);
    plan.kept_files = has_format_ ? KeptFiles::kOutput : KeptFiles::kNone;
    if (runs_ == 2) {
      second_run_.emplace(plan, replay_mode_);
      plan.kept_files = KeptFiles::kAll;
      notice("the program will be run a second time, to measure its main kernels.{}",
             std::filesystem::is_fifo("/dev/stdin")
                 ? " Its input is a pipe, so that run gets only what the first one leaves."
                 : "");
    }
    gpu_metrics_.add_to(plan, true);
    plan_phases(plan);
    ReportOutput reports = capture_.make_output();
    reports.keeps_one_window = !has_own_window_;
    reports.on_report = [this](const Path& path) { take_report(path); };
    const Recorded recorded = record_reports(std::exchange(plan, {}), reports);
    if (!report_.empty()) {
      conclude(recorded.end);
    }
    return end_like_program(recorded);
  }

 private:
  void declare(Options& options) {
    host_.cuda_backtrace = "sync,memory";
    host_.python_backtrace = "cuda";
    host_.python_sampling = true;
    host_.pytorch = true;
    gpu_metrics_.frequency_hz = kSustainedSampleHz;
    options.value("--runs", runs_, "With 2, run the program again to take the counters");
    options.choice("--replay-mode", replay_mode_, {"spread", "kernel"},
                   "With kernel, the second run replays launches, and so needs no repeats");
    output_.declare(options, "--format");
    capture_.declare(options);
    host_.declare(options);
    gpu_metrics_.declare(options);
    options.examples(
        "  warpglass diagnose ./app\n"
        "  warpglass diagnose --range step python train.py\n"
        "  warpglass diagnose --delay 60 --duration 10 python serve.py");
  }

  void plan_phases(RecordingPlan& plan) {
    has_own_window_ = plan.capture.is_program_driven || plan.capture.duration_s > 0;
    plan.phases = phases_ = std::make_shared<PhaseFollower>(!has_own_window_);
    plan.settings[kPhasesSetting] = has_own_window_ ? kUsersWindow : kUntilSteady;
    plan.properties[kPhasesProperty] = plan.settings[kPhasesSetting];
    plan.settings[kAwaitedRangeSetting] = output_.analysis.range;
    plan.settings["replay_mode"] = "spread";
    if (!second_run_) {
      plan_counters_after_timeline(plan);
    }
  }

  // A misspelt range or question must not cost the user the findings of a long run.
  Analysis analyze_leniently() {
    const Report report(report_);
    try {
      return output_.analyze(report);
    } catch (const Error& error) {
      notice("{}", error.what());
      output_.analysis = {};
      return output_.analyze(report);
    }
  }

  // Each window has a report, which comes as soon as it is whole.
  void take_report(const Path& path) {
    const bool is_final = phases_->was_final(++windows_);
    if (report_.empty() || has_own_window_ || identity_of(report_) != identity_) {
      report_ = path;
    } else if (kernel_time_ns(path) > kernel_time_ns(report_) || is_final) {
      notice(
          "the work that was traced first ended soon, so the report now shows what came later. "
          "--duration keeps all of a run.");
      std::filesystem::rename(path, report_);
    } else {
      std::filesystem::remove(path);
    }
    identity_ = identity_of(report_);
    runs_on_ = !is_known(Report(report_).scalar("SELECT max(exit_status) FROM runs"));
    early_.reset();
    if (runs_on_ && (is_final || has_own_window_) && !second_run_) {
      const Analysis& analysis = early_.emplace(analyze_leniently());
      std::fputc('\n', stderr);
      AnalysisOutput().print(analysis, report_, analysis.findings.empty(), stderr);
      notice("the report is whole, and the program runs on.");
    } else if (runs_on_ && windows_ == 1 && !is_final) {
      notice(
          "no lasting loop has come yet, so tracing is off until one does. {} has the run so far.",
          path_for_user(report_));
    }
  }

  void conclude(const ProgramEnd& end) {
    const Words changes = phases_->loop_changes();
    // While the program ran on, the user may have moved the report, or written another in its
    // place.
    const bool is_there = identity_of(report_) == identity_;
    if (!is_there && !early_) {
      notice("{} was moved or replaced while the program ran.", path_for_user(report_));
      return;
    }
    if (runs_on_ && is_there) {
      try {
        complete_report(report_, end, changes);
      } catch (const Error& error) {
        notice("{} The report lacks only how the program ended.", error.what());
      }
    }
    if (early_ && !has_format_) {
      for (const std::string& change : changes) {
        fmt::print(stderr, "{}", Style(stderr).yellow(wrap(change, "Note: ")));
      }
      return;
    }
    Analysis analysis = early_ ? std::move(*early_) : analyze_leniently();
    if (early_) {
      analysis.caveats.insert(analysis.caveats.begin(), changes.begin(), changes.end());
    } else if (second_run_) {
      const std::string skipped = end.interrupt != 0 ? "the program was interrupted."
                                                     : second_run_->measure(report_, analysis);
      analysis = analyze_leniently();
      if (!skipped.empty()) {
        analysis.caveats.insert(analysis.caveats.begin(),
                                "Kernel counters were skipped: " + skipped);
      }
    }
    std::fputs(has_format_ ? "" : "\n", stderr);
    output_.print(analysis, report_, analysis.findings.empty(), has_format_ ? stdout : stderr);
  }

  CaptureOptions capture_;
  HostOptions host_;
  GpuMetricsOptions gpu_metrics_;
  AnalysisOutput output_;
  int64_t runs_ = 1;
  std::string replay_mode_ = "spread";
  bool has_format_ = false;
  bool has_own_window_ = false;
  std::shared_ptr<PhaseFollower> phases_;
  std::optional<SecondRun> second_run_;

  Path report_;
  decltype(identity_of({})) identity_;
  uint32_t windows_ = 0;
  bool runs_on_ = false;           // The report was written before the program ended.
  std::optional<Analysis> early_;  // What was shown then.
};

const Command kDiagnose("diagnose", Command::kRecord, "Record a program and say what to fix first",
                        [](Options& options) { return Diagnosis().run(options); });

}  // namespace
}  // namespace warpglass
