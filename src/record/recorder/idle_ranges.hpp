// Finds the ranges in which a process's threads sit while a window opens, by reading its memory.
// journal/open_ranges.hpp has the tables.
#pragma once

#include <map>

#include "journal/host_records.hpp"
#include "record/recorder/probe.hpp"

namespace warpglass {

class IdleRanges {
 public:
  void add_thread(const RangeTablesRecord& tables);

  // Adds the ranges that their threads have not recorded since `open_generation`. Call it after
  // draining the process, so that they lie between a thread's records from before that edge and
  // after it.
  void read(int pid, uint32_t process, uint32_t open_generation, BatchBuffer& records,
            RecordSink& sink);

 private:
  std::map<uint64_t, uint32_t> tids_;  // By the address of their RangeStack.
  uint64_t started_ = 0;
  uint32_t attachment_ = 0;
};

}  // namespace warpglass
