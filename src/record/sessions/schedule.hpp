// When capture windows open and close: by the clock, by a session's orders, and by the alarms of
// the flight recorder and the lookout. A round is one pass through the capture plan, and `start`
// begins another.
#pragma once

#include "record/recorder/recorder.hpp"

namespace warpglass {

inline double seconds_now() { return static_cast<double>(monotonic_now_ns()) / 1e9; }

class Schedule {
 public:
  // Opens the first window if that is due at once.
  Schedule(const RecordingPlan& plan, ControlPage& control, int pid);

  struct Progress {
    bool has_alarm;
    bool is_all_written;  // No window's journal is unfinished.
    bool is_all_on;       // Every process and sampler has caught up with the newest edge.
  };
  void follow(const Progress& progress);
  void open_for_alarm();

  // Closes the window, and gives the reason to a `start` that is under way.
  void abandon_round(const std::string& reason);
  // Closes the window, and takes no more orders.
  void end();

  double started_s() const { return started_s_; }
  // Whether a round has been and gone.
  bool is_over() const {
    return has_begun_ && !resumes_ && control_.capture_generation >= control_.last_generation;
  }
  std::string why_never_opened(double ended_s) const;

 private:
  void begin_round(double duration_s);
  void close_round();
  void serve(SessionRequest request);
  const char* state() const;

  const RecordingPlan& plan_;
  ControlPage& control_;
  int pid_;
  double started_s_ = seconds_now();
  bool has_begun_ = false;
  bool has_ended_ = false;
  int alarms_ = 0;
  uint32_t round_generation_ = 0;  // The last before this round.
  std::optional<double> opened_s_;
  double duration_s_ = 0;  // This round's, or 0 for no limit.
  bool resumes_ = false;   // Once an alarm's history is written.
  std::optional<SessionRequest> starting_;
  double starting_since_s_ = 0;
  std::optional<double> renewed_s_;  // When the borrower of the window last spoke.
};

}  // namespace warpglass
