#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "analysis/timeline/kernel_choice.hpp"
#include "base/error.hpp"
#include "cli/analysis_output.hpp"
#include "cli/capture_options.hpp"
#include "cli/command.hpp"
#include "cli/gpu_metrics_options.hpp"
#include "cli/host_options.hpp"
#include "cli/kernel_recording.hpp"
#include "render/terminal.hpp"

namespace warpglass {
namespace {

// Below this the GPU is mostly idle, and no kernel is the first thing to fix.
constexpr double kLeastBusyShare = 0.5;

bool is_one_rank_of_many() {
  return std::ranges::any_of(
      std::array{"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"},
      [](const char* name) {
        const char* value = std::getenv(name);
        return value != nullptr && std::strtol(value, nullptr, 10) > 1;
      });
}

// Standard input, as it was before the first run.
class ProgramInput {
 public:
  ProgramInput() : offset_(lseek(STDIN_FILENO, 0, SEEK_CUR)), pipe_(pipe_state()) {}

  // False where the first run has emptied a pipe. One that is merely open, as in CI, is no matter.
  bool rewind() const {
    if (offset_ >= 0) {
      return lseek(STDIN_FILENO, offset_, SEEK_SET) >= 0;
    }
    const Pipe now = pipe_state();
    return now == pipe_ || now == kHasData;
  }

  // The second run's output is hidden, so nobody would see it prompt.
  static void leave_terminal() {
    if (isatty(STDIN_FILENO) != 0 && std::freopen("/dev/null", "r", stdin) == nullptr) {
      fail("cannot open /dev/null: {}.", system_error_text());
    }
  }

 private:
  enum Pipe : uint8_t { kNoPipe, kOpen, kHasData, kEnded };

  static Pipe pipe_state() {
    constexpr int kWriterStartMs = 50;
    struct stat status{};
    pollfd input{STDIN_FILENO, POLLIN, 0};
    return fstat(STDIN_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode) ? kNoPipe
           : poll(&input, 1, kWriterStartMs) <= 0                         ? kOpen
           : (input.revents & POLLIN) != 0                                ? kHasData
                                                                          : kEnded;
  }

  off_t offset_;
  Pipe pipe_;
};

// Empty if nothing speaks against a second run that the user did not ask for.
std::string reason_not_to_rerun(const Report& report, const Recorded& recorded,
                                const Analysis& analysis) {
  const ProgramEnd& end = recorded.end;
  if (end.interrupt != 0) {
    return "the program was interrupted";
  }
  if (end.was_shut_down) {
    return "the program did not end by itself";
  }
  if (end.shell_status() != 0) {
    return "the program failed";
  }
  if (is_one_rank_of_many() ||
      as_integer(report.scalar("SELECT count(DISTINCT rank) FROM processes")) > 1) {
    return "this job has many ranks";
  }
  if (const double busy = busy_share(analysis); busy < kLeastBusyShare) {
    return text("the GPU is busy only {} of the time, so faster kernels would gain little",
                format_share(busy, 1));
  }
  return "";
}

// Each kernel's configuration with the most time, and its second where that has a fair part too.
std::vector<KernelTarget> targets_for(const Report& report, const Analysis& analysis,
                                      bool are_demanded) {
  Words names = decisive_kernels(analysis);
  names = names.empty() && are_demanded ? longest_kernels(analysis) : names;
  const Interval time{analysis.steady.intervals().front().start_ns,
                      analysis.steady.intervals().back().end_ns};
  std::vector<KernelTarget> targets;
  for (const std::string& name : names) {
    const Table configurations = report.query(
        "SELECT coalesce(mangled_name, name), grid_x, grid_y, grid_z, block_x, block_y, block_z,"
        " sum(duration_ns) AS ns FROM kernels WHERE name = $1 AND end_ns > $2 AND start_ns < $3 "
        "GROUP BY 1, 2, 3, 4, 5, 6, 7 QUALIFY ns >= max(ns) OVER () / 3 ORDER BY ns DESC LIMIT 2",
        {name, time.start_ns, time.end_ns});
    for (const Row& row : configurations.rows) {
      const auto at = [&](size_t column) { return as_integer(row[column]); };
      targets.push_back({as_text(row[0]), {at(1), at(2), at(3)}, {at(4), at(5), at(6)}});
    }
  }
  return targets;
}

class Diagnosis {
 public:
  int run(Options& options) {
    declare(options);
    options.parse();
    output_.check();
    if (options.was_given("--runs") && runs_ != 1 && runs_ != 2) {
      fail<UsageError>("--runs takes 1, for the timeline alone, or 2, for counters too.");
    }
    out_ = options.was_given("--format") ? stdout : stderr;
    RecordingPlan plan = capture_.make_plan(host_.checked_trace());
    host_.add_to(plan);
    if (runs_ == 2 || (runs_ == 0 && !is_one_rank_of_many())) {
      notice(
          "{} a second time, to measure its main kernels. --runs 1 prevents that.",
          runs_ == 2 ? "the program will be run" : "if the GPU is busy, the program will be run");
    }
    // A program may run on long after its window, so then the timeline's findings come at once.
    const bool has_window = plan.capture.is_program_driven || plan.capture.duration_s > 0;
    ReportOutput reports = capture_.make_output();
    if (has_window) {
      reports.on_report = [this](const Path& path) {
        AnalysisOutput().print(analyze_leniently(Report(path)), path, false, stderr);
      };
    }
    RecordingPlan sampled = plan;
    gpu_metrics_.add_to(sampled, true);
    const Recorded recorded = record_reports(std::exchange(sampled, {}), reports);
    if (!recorded.reports.empty()) {
      conclude(plan, recorded, has_window && out_ == stderr);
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
    options.value("--runs", runs_, "1 never runs the program again; 2 always does, for counters");
    output_.declare(options, "--format");
    capture_.declare(options);
    host_.declare(options);
    gpu_metrics_.declare(options);
    options.examples(
        "  warpglass diagnose ./app\n"
        "  warpglass diagnose --range step python train.py\n"
        "  warpglass diagnose --runs 1 --delay 60 --duration 10 python serve.py");
  }

  // A misspelt range or question must not cost the user the findings of a long run.
  Analysis analyze_leniently(const Report& report) {
    try {
      return output_.analyze(report);
    } catch (const Error& error) {
      notice("{}", error.what());
      output_.analysis = {};
      return output_.analyze(report);
    }
  }

  void conclude(const RecordingPlan& plan, const Recorded& recorded, bool was_shown) {
    const Path& path = recorded.reports.back();
    Analysis analysis;
    std::vector<KernelTarget> targets;
    std::string skipped;
    {
      const Report report(path);
      analysis = analyze_leniently(report);
      if (!analysis.kernels.empty() && !analysis.steady.empty() && runs_ != 1) {
        const bool has_input = input_.rewind();
        skipped = runs_ == 2  ? ""
                  : has_input ? reason_not_to_rerun(report, recorded, analysis)
                              : "the program read its input from a pipe";
        targets = skipped.empty() ? targets_for(report, analysis, runs_ == 2)
                                  : std::vector<KernelTarget>();
        skipped = !skipped.empty() ? skipped + ". --runs 2 measures them anyway."
                  : targets.empty()
                      ? "no one kernel decides the time. --runs 2 measures the longest."
                      : "";
      }
    }
    if (!targets.empty()) {
      skipped = measure(plan, std::move(targets), path);
      analysis = analyze_leniently(Report(path));
      was_shown = false;
    }
    if (!skipped.empty()) {
      analysis.caveats.push_back("Kernel counters were skipped: " + skipped);
    }
    if (!was_shown) {
      std::fputs(out_ == stderr ? "\n" : "", stderr);
      output_.print(analysis, path, analysis.findings.empty(), out_);
    } else if (!skipped.empty()) {
      notice("kernel counters were skipped: {}", skipped);
    }
  }

  // Returns why there are no counters, if so.
  static std::string measure(RecordingPlan plan, std::vector<KernelTarget> targets,
                             const Path& path) {
    notice("running the program again to measure {}. Its output is hidden this time.",
           format_counted(std::ssize(targets), "kernel"));
    plan.shows_output = false;
    try {
      ProgramInput::leave_terminal();
      const KernelRun run = measure_kernels(std::move(plan), std::move(targets), path);
      const ProgramEnd& end = run.recorded.end;
      return run.has_counters ? ""
             : end.shell_status() != 0 && !end.was_shut_down
                 ? text("the second run ended with status {} before any was measured.",
                        end.shell_status())
                 : "the second run measured none. `warpglass doctor` checks the permission.";
    } catch (const Error& error) {
      return error.what();
    }
  }

  CaptureOptions capture_;
  HostOptions host_;
  GpuMetricsOptions gpu_metrics_;
  ProgramInput input_;
  AnalysisOutput output_;
  int64_t runs_ = 0;
  FILE* out_ = stderr;
};

const Command kDiagnose("diagnose", Command::kRecord, "Record a program and say what to fix first",
                        [](Options& options) { return Diagnosis().run(options); });

}  // namespace
}  // namespace warpglass
