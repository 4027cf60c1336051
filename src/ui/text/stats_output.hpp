// Writes statistics to the screen or to files, as `warpglass stats` was asked to.
#pragma once

#include <cstdio>

#include "analysis/stats/statistics.hpp"

namespace warpglass {

struct StatsRequest {
  std::vector<Statistic> statistics;
  bool named = false;  // The user chose them, so an empty one is worth a notice.
  std::vector<std::string> formats;
  std::vector<std::string> outputs = {"-"};
  std::string time_unit = "ns";
  bool quiet = false;
  bool overwrite = false;
};

// What has "-" for its output goes to `out`.
void write_statistics(const Report& report, const StatsRequest& request, FILE* out);

// What `warpglass stats` prints with no options.
void print_default_stats(const Report& report, FILE* out);

}  // namespace warpglass
