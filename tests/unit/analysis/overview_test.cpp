#include "analysis/stats/overview.hpp"

#include <gtest/gtest.h>

#include "base/quantile.hpp"
#include "base/source_file.hpp"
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

TEST(Overview, LossesOfOneReasonAreSaidOnce) {
  const ScratchFolder folder;
  const Path path = folder.path() / "r.warpglass";
  ReportWriter writer;
  writer.table("runs", "id, kind, cut").add({1, "counters", "it was killed"});
  auto&& losses = writer.table("losses", "run_id, source, count, reason");
  losses.add({1, "kernels", 600, "no room"});
  losses.add({1, "kernels", 700, "no room"});
  writer.finish(path);

  const std::vector<std::string> said = {"The recording was cut: it was killed.",
                                         "Lost: kernels (1,300): no room"};
  EXPECT_EQ(remark_sentences(read_remarks(Report(path))), said);
}

TEST(OwnCode, IsTheSameInAReportsViews) {
  const std::pair<const char*, bool> is_own[] = {
      {"/home/me/my-packages/train.py", true},
      {"/home/me/usr/include/model.h", true},
      {"/home/me/include/c/xcudafe1_stub.h", true},
      {"/venv/lib64/python3.12/site-packages/torch/nn/module.py", false},
      {"/opt/conda/lib/python3.12/json/decoder.py", false},
      {"/opt/gcc/include/c++/14/vector", false},
      {"/opt/cuda/include/cuda_fp16.hpp", false},
      {"/sdk/include/cccl/cub/block/block_scan.cuh", false},
      {"/usr/local/include/cute/tensor.hpp", false},
      {"<frozen os>", false}};
  const ScratchFolder folder;
  const Path path = folder.path() / "r.warpglass";
  ReportWriter writer;
  auto&& frames = writer.table("frames", "file");
  for (const auto& [file, expected] : is_own) {
    frames.add({file});
  }
  writer.finish(path);

  const Report report(path);
  for (const auto& [file, expected] : is_own) {
    EXPECT_EQ(!is_library_file(file), expected) << file;
    const Value in_view = report.scalar("SELECT is_own::INTEGER FROM code_frames WHERE file = $1",
                                        {std::string(file)});
    EXPECT_EQ(as_integer(in_view) != 0, expected) << file;
  }
}

TEST(Median, IsTheLowerOfTwoMiddleValues) {
  EXPECT_EQ(median<int>({9, 1}), 1);
  EXPECT_EQ(median<int>({9, 1, 5}), 5);
  EXPECT_EQ(median<int>({9, 1, 5, 7}), 5);
}

}  // namespace
}  // namespace warpglass
