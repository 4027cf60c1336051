#include <gtest/gtest.h>

#include "analysis/analyze.hpp"
#include "report/store/writer.hpp"

namespace warpglass {
namespace {

// 200 queued kernels, a microsecond apart. Each was recorded at 1 ms, of which tracing added 0.2.
constexpr const char* kSlowedRun = R"(
  INSERT INTO stored.runs (id, kind, duration_ns) VALUES (1, 'timeline', 201e6);
  INSERT INTO stored.processes (id, run_id) VALUES (1, 1);
  INSERT INTO stored.threads (id, process_id) VALUES (1, 1);
  INSERT INTO stored.streams (id, process_id, device) VALUES (1, 1, 0);
  INSERT INTO stored.call_names (id, domain, name, category)
  VALUES (1, 'cuda', 'cudaLaunchKernel', 'launch');
  INSERT INTO stored.kernel_functions (id, name, short_name) VALUES (1, 'scale', 'scale');
  INSERT INTO stored.launch_configs (id, function_id) VALUES (1, 1);
  INSERT INTO stored.api_calls (id, start_ns, duration_ns, thread_id, name_id)
  SELECT i + 1, i * 6e3, 5e3, 1, 1 FROM range(200) t(i);
  INSERT INTO stored.kernels (id, start_ns, duration_ns, profiler_ns, stream_id, api_call_id,
                              config_id)
  SELECT i + 1, i * 1001e3 + 1e4, 8e5, 2e5, 1, i + 1, 1 FROM range(200) t(i);)";

TEST(SlowedKernels, TheAddedTimeIsTheProfilers) {
  const ScratchFolder folder;
  const Path path = folder.path() / "r.warpglass";
  ReportWriter writer;
  writer.database().execute(kSlowedRun);
  writer.finish(path);

  const Report report(path);
  EXPECT_EQ(as_integer(report.scalar("SELECT max(recorded_duration_ns) FROM kernels")), 1'000'000);
  const Analysis analysis = analyze(report, {});
  const TimeSplit& split = analysis.devices.at(0);
  EXPECT_EQ(split.kernel_ns, 160'000'000);
  EXPECT_EQ(split.idle_by_cause[static_cast<size_t>(Cause::kProfiler)], 40'000'000);
  EXPECT_NEAR(analysis.simulated_ns - analysis.unprofiled_ns, 40e6, 1e6);
  EXPECT_TRUE(analysis.findings.empty());
}

}  // namespace
}  // namespace warpglass
