// The options for programs that outlive a recording.
#pragma once

#include "record/recorder/recorder.hpp"
#include "ui/cli/alarm_options.hpp"

namespace warpglass {

struct SessionOptions {
  std::string name;
  bool starts_later = false;
  std::string keep_last_s;
  int64_t keep_megabytes = 256;
  Words range_limits;
  AlarmOptions alarms{"--write-on"};

  void declare(Options& options);
  // Opens the session's socket.
  void add_to(RecordingPlan& plan) const;
};

}  // namespace warpglass
