// The recorder's part in recording the host: it samples the program's threads while a capture
// window is open, and names every stack, its own and the collector's, while the binaries exist.
#pragma once

#include "record/cpu/perf_sampler.hpp"
#include "record/recorder/probe.hpp"

namespace warpglass {

struct HostPlan {
  SamplerSettings sampler;
  bool uses_perf = true;  // Otherwise /proc.
  bool reads_python = false;
};

std::shared_ptr<Probe> make_host_probe(const HostPlan& plan);

}  // namespace warpglass
