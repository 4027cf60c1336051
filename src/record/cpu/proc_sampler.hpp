// The sampler for where perf_event_open is refused. It looks at every thread's state in /proc at
// intervals. Its samples have no native stack.
#pragma once

#include "record/cpu/perf_sampler.hpp"

namespace warpglass {

constexpr int64_t kProcPeriodNs = 5'000'000;

// Watches a child of ours and its descendants, also those that we adopt.
std::unique_ptr<ThreadSampler> open_proc_sampler(int pid, const SamplerSettings& settings);

}  // namespace warpglass
