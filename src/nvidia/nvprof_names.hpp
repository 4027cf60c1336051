// Today's names for the common metrics of nvprof, which older books and scripts use.
#pragma once

#include <span>
#include <string_view>

namespace warpglass {

struct NvprofName {
  std::string_view old_name;
  std::string_view metric;
};

std::span<const NvprofName> nvprof_names();

// Any other name comes back as it is.
std::string_view current_metric_name(std::string_view name);

}  // namespace warpglass
