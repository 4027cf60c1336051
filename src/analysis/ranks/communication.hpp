// Where a report's processes talk to other ranks: communication kernels, MPI calls, and the ranges
// that PyTorch puts around Gloo.
#pragma once

#include <map>

#include "analysis/timeline/intervals.hpp"
#include "report/store/report.hpp"

namespace warpglass {

struct Exchange {
  Interval time;
  std::string_view library;
  std::string_view operation;  // Empty for what is no blocking collective, such as MPI_Wait.
  int64_t bytes = 0;
  bool counts_one_share = false;
  std::string communicator;
  int64_t size = 0;
};

// By process id, each in order of time.
std::map<int64_t, std::vector<Exchange>> read_exchanges(const Report& report);

// A condition on stored.kernel_functions, named `f`.
std::string is_communication_sql(const Report& report);

// Whether no rank can finish the operation before all have started it.
bool holds_all_ranks(std::string_view operation);

// What turns a message's bytes per second into the rate on the busiest link, so that the figure can
// be compared with the hardware's whatever the number of ranks.
double bus_factor(std::string_view operation, int64_t ranks);

}  // namespace warpglass
