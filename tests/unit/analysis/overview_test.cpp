#include "analysis/stats/overview.hpp"

#include <gtest/gtest.h>

#include "report/store/timeline_writer.hpp"

namespace warpglass {
namespace {

TEST(Overview, WorkThatOverlapsKeepsAGpuBusyOnce) {
  const ScratchFolder folder;
  const Path path = folder.path() / "r.warpglass";
  ReportWriter writer;
  writer.table("runs", "id, kind").add({1, "timeline"});
  writer.table("processes", "id, run_id").add({1, 1});
  writer.table("streams", "id, process_id, device").add({1, 1, 3});
  TimelineWriter timeline(writer);
  for (const Span& span : {Span{40, 60}, Span{10, 30}, Span{15, 20}, Span{25, 35}, Span{1}}) {
    timeline.add_kernel({span, 1}, 1);
  }
  for (const Span& span : {Span{90, 100}, Span{5, 12}, Span{55, 70}, Span{200, 200}}) {
    timeline.add_memory_op({span, 1}, {"memset"});
  }
  writer.finish(path);

  const std::vector<DeviceUse> devices = compute_overview(Report(path), 1).devices;
  ASSERT_EQ(devices.size(), 1);
  EXPECT_EQ(devices[0].device, 3);
  EXPECT_EQ(devices[0].kernel_ns, 25 + 20);
  EXPECT_EQ(devices[0].busy_ns, 30 + 30 + 10);
  EXPECT_EQ(devices[0].active_ns, 95);
}

}  // namespace
}  // namespace warpglass
