#include "workflow/diagnose/diagnosis.hpp"

#include <sys/stat.h>

#include "base/error.hpp"
#include "base/words.hpp"
#include "journal/watch_records.hpp"
#include "report/operators/tensor_writer.hpp"
#include "report/store/report.hpp"
#include "report/store/schema.hpp"
#include "report/store/writer.hpp"
#include "workflow/counters/recording_plan.hpp"
#include "workflow/recording/report_name.hpp"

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

void add_refusal(ReportWriter& report, const LateRefusal& refusal) {
  const auto ask = [&](const std::string& sql) {
    return as_integer(report.database().scalar(sql));
  };
  const Id process_id =
      ask(text("SELECT max(id) FROM stored.processes WHERE run_id = 1 AND pid = {}", refusal.pid));
  const auto device = static_cast<int>(ask(text(
      "SELECT arg_max(device, allocated_bytes) FROM stored.allocator_totals WHERE process_id = {}",
      process_id)));
  TensorWriter(report).add_failure(
      {refusal.unix_ns - ask("SELECT start_unix_ns FROM stored.runs WHERE id = 1"), process_id,
       device, refusal.record.refused_bytes, refusal.record.allocated_bytes,
       refusal.record.reserved_bytes});
}

// Adds what has become known since the report was written, which stays whole all the while.
void complete_report(const Path& path, const ProgramEnd& end, const Words& notes,
                     const std::optional<LateRefusal>& refusal) {
  ReportWriter report(path);
  report.database().execute(text(
      "UPDATE stored.runs SET exit_status = {} WHERE exit_status IS NULL", end.shell_status()));
  for (const std::string& note : notes) {
    report.table("notices", "run_id, text").add({1, note});
  }
  if (refusal) {
    add_refusal(report, *refusal);
  }
  report.finish(path);
}

class Diagnosis {
 public:
  explicit Diagnosis(DiagnosisRequest request) : request_(std::move(request)) {}

  Recorded run() {
    plan_phases(request_.plan);
    request_.reports.keeps_one_window = !has_own_window_;
    request_.reports.on_report = [this](const Path& path) { take_report(path); };
    const Recorded recorded = record_reports(std::exchange(request_.plan, {}), request_.reports);
    if (!report_.empty()) {
      conclude(recorded.end);
    }
    return recorded;
  }

 private:
  void plan_phases(RecordingPlan& plan) {
    has_own_window_ = plan.capture.is_program_driven || plan.capture.duration_s > 0;
    plan.phases = phases_ = std::make_shared<PhaseFollower>(!has_own_window_);
    plan.settings[kPhasesSetting] = has_own_window_ ? kUsersWindow : kUntilSteady;
    plan.properties[kPhasesProperty] = plan.settings[kPhasesSetting];
    plan.settings[kAwaitedRangeSetting] = request_.range;
    plan.settings["replay_mode"] = "spread";
    plan_watching(plan, kWatchAfterPhases);
    if (!request_.second_run) {
      plan_counters_after_timeline(request_.uses_counters, plan);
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
    if (runs_on_ && (is_final || has_own_window_) && !request_.second_run) {
      request_.show(early_.emplace(request_.analyze(report_)), report_, false);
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
        complete_report(report_, end, changes, phases_->late_refusal());
        // Running out of memory comes before all that was shown.
        if (phases_->late_refusal()) {
          early_.reset();
        }
      } catch (const Error& error) {
        notice("{} The report lacks only how the program ended.", error.what());
      }
    }
    if (early_ && !request_.shows_again) {
      std::ranges::for_each(changes, request_.show_note);
      return;
    }
    Analysis analysis = early_ ? std::move(*early_) : request_.analyze(report_);
    if (early_) {
      analysis.caveats.insert(analysis.caveats.begin(), changes.begin(), changes.end());
    } else if (request_.second_run) {
      const std::string skipped = end.interrupt != 0
                                      ? "the program was interrupted."
                                      : request_.second_run->measure(report_, analysis);
      analysis = request_.analyze(report_);
      if (!skipped.empty()) {
        analysis.caveats.insert(analysis.caveats.begin(),
                                "Kernel counters were skipped: " + skipped);
      }
    }
    request_.show(analysis, report_, true);
  }

  DiagnosisRequest request_;
  bool has_own_window_ = false;
  std::shared_ptr<PhaseFollower> phases_;
  Path report_;
  decltype(identity_of({})) identity_;
  uint32_t windows_ = 0;
  bool runs_on_ = false;           // The report was written before the program ended.
  std::optional<Analysis> early_;  // What was shown then.
};

}  // namespace

Recorded diagnose(DiagnosisRequest request) { return Diagnosis(std::move(request)).run(); }

}  // namespace warpglass
