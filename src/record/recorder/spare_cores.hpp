// Whether work that can wait would take a core from the program.
//
// A program whose threads spin on every core, as OpenMP's do, stalls as a whole while it lacks one.
// A low priority would spare it too, but cannot be taken back without privilege, and would then
// hold up the report on a machine that others keep busy.
#pragma once

#include <sched.h>

#include <cstdint>
#include <string_view>

namespace warpglass {

class SpareCores {
 public:
  // Watches the cores that this thread may run on.
  SpareCores();
  explicit SpareCores(const cpu_set_t& cores) : cores_(cores) {}

  // Whether they were idle for a fair part of the time since the last call.
  bool have_room();
  // The same, from the text of /proc/stat.
  bool have_room(std::string_view statistics);

 private:
  cpu_set_t cores_{};
  int64_t idle_ticks_ = 0;
  int64_t all_ticks_ = 0;
};

}  // namespace warpglass
