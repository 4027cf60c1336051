#include "record/sessions/schedule.hpp"

#include "base/error.hpp"
#include "base/words.hpp"
#include "journal/watch_records.hpp"
#include "record/recorder/run_facts.hpp"

namespace warpglass {
namespace {

// For a process that is stopped, and so cannot switch its tracing on.
constexpr double kStartPatienceS = 1;
// A watched one must load CUPTI first.
constexpr double kLoadPatienceS = 10;
constexpr double kBorrowerPatienceS = 5;

}  // namespace

Schedule::Schedule(const RecordingPlan& plan, ControlPage& control, int pid)
    : plan_(plan), control_(control), pid_(pid) {
  if (!plan.capture.starts_later && plan.capture.delay_s == 0) {
    begin_round(plan_.capture.duration_s);
  }
}

void Schedule::begin_round(double duration_s) {
  duration_s_ = duration_s;
  has_begun_ = true;
  opened_s_.reset();
  renewed_s_.reset();
  round_generation_ = control_.capture_generation;
  control_.last_generation = round_generation_ + plan_.capture.windows * 2;
  control_.set_window(!plan_.capture.is_program_driven);
}

void Schedule::close_round() {
  resumes_ = false;
  renewed_s_.reset();
  control_.close_for_good();
}

void Schedule::abandon_round(const std::string& reason) {
  close_round();
  if (const std::optional<SessionRequest> request = std::exchange(starting_, {})) {
    request->answer({true, reason});
  }
}

void Schedule::open_for_alarm() {
  if (has_ended_ || control_.capture_generation % 2 == 1 || alarms_ == kMostAlarms) {
    return;
  }
  begin_round(plan_.capture.triggered_s);
  if (++alarms_ == kMostAlarms) {
    notice("after these {} windows, only `warpglass start` opens another.", kMostAlarms);
  }
}

void Schedule::follow(const Progress& progress) {
  const CapturePlan& capture = plan_.capture;
  if (!has_begun_ && !capture.starts_later && seconds_now() - started_s_ >= capture.delay_s) {
    begin_round(plan_.capture.duration_s);
  }
  if (!opened_s_ && control_.capture_generation > round_generation_) {
    opened_s_ = seconds_now();
  }
  if (resumes_ && progress.is_all_written) {
    resumes_ = false;
    control_.last_generation += 2;
    // A program whose capture range has no end will not open another window.
    control_.set_window(!capture.is_program_driven || plan_.settings.at("capture_end") == "none");
  }
  if (progress.has_alarm && control_.set_window(false)) {
    resumes_ = true;
  }
  if (opened_s_ && duration_s_ > 0 && seconds_now() - *opened_s_ >= duration_s_) {
    close_round();
  }
  // What the user does once `start` has returned must be in the report.
  if (starting_ &&
      (progress.is_all_on || capture.is_program_driven ||
       seconds_now() - starting_since_s_ >
           (plan_.settings.contains(kWatchSetting) ? kLoadPatienceS : kStartPatienceS))) {
    const char* state = capture.is_program_driven ? "waits for its capture range"
                        : progress.is_all_on
                            ? "is recording"
                            : "is recording, but a process or GPU sampler is stopped or busy, and "
                              "has not begun yet";
    starting_->answer({false, text("session {} {}.", plan_.session->name(), state)});
    if (starting_->order == kBorrowOrder && !is_over()) {
      renewed_s_ = seconds_now();
    }
    starting_.reset();
  }
  // One at a time, so that each edge has its journal before the next order.
  if (auto request = plan_.session ? plan_.session->next_request() : std::nullopt) {
    serve(std::move(*request));
  } else if (renewed_s_ && seconds_now() - *renewed_s_ > kBorrowerPatienceS) {
    close_round();
  }
}

const char* Schedule::state() const {
  if (control_.capture_generation % 2 == 1 || resumes_) {
    return plan_.flight ? "keeping" : "recording";
  }
  if (has_begun_ ? control_.capture_generation < control_.last_generation
                 : !plan_.capture.starts_later) {
    return "waiting";
  }
  return plan_.standby ? "watching" : "idle";
}

void Schedule::serve(SessionRequest request) {
  const std::string& name = plan_.session->name();
  const bool is_open = control_.capture_generation % 2 == 1;
  const bool asks_to_start = request.order == "start" || request.order == kBorrowOrder;
  if (request.order == "status") {
    const std::vector<std::string> fields = {
        state(), std::to_string(pid_), text("{:.0f}", seconds_now() - started_s_),
        std::to_string(control_.capture_generation / 2), stored_command(plan_.command)};
    request.answer({false, join(fields, {"\0", 1})});
  } else if (asks_to_start && (is_open || resumes_)) {
    request.answer({true, text("session {0} is recording already. `warpglass stop --session {0}` "
                               "writes its report.",
                               name)});
  } else if (asks_to_start) {
    begin_round(plan_.capture.duration_s);
    starting_ = std::move(request);
    starting_since_s_ = seconds_now();
  } else if (request.order == kRenewOrder && renewed_s_) {
    renewed_s_ = seconds_now();
    request.answer({});
  } else if (request.order == kRenewOrder) {
    request.answer(
        {true, text("the window has ended, and session {} has written its report.", name)});
  } else if (request.order == "stop" && (is_open || resumes_)) {
    close_round();
    plan_.session->answer_with_report(control_.capture_generation / 2, std::move(request));
  } else if (request.order == "stop" && plan_.standby) {
    plan_.standby->report(std::move(request));
  } else if (request.order == kStepsOrder) {
    request.answer({false, plan_.standby ? steps_message(plan_.standby->live_steps()) : ""});
  } else if (request.order == "stop") {
    request.answer({true, text("session {0} is not recording. Begin with `warpglass start "
                               "--session {0}`.",
                               name)});
  }
}

void Schedule::end() {
  has_ended_ = true;
  has_begun_ = true;
  close_round();
  if (plan_.session) {
    plan_.session->stop_listening();
  }
}

std::string Schedule::why_never_opened(double ended_s) const {
  if (has_begun_) {
    return plan_.capture.never_opened;
  }
  return text("Nothing was recorded: the program ended after {:.1f} s, before {}.",
              ended_s - started_s_,
              plan_.capture.starts_later ? "`warpglass start`" : "--delay had passed");
}

}  // namespace warpglass
