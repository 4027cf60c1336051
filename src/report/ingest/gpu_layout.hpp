// The devices, contexts and streams of a run. Each process numbers the GPUs that it may see from 0,
// so the report's numbers come from matching their UUIDs.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "journal/gpu_records.hpp"
#include "report/store/writer.hpp"

namespace warpglass {

class GpuLayout {
 public:
  GpuLayout(ReportWriter& report, Id run_id) : report_(report), run_id_(run_id) {}

  void set_visible_devices(Id process_id, std::string_view cuda_visible_devices);
  void add_device(Id process_id, const DeviceRecord& device, std::string_view name);
  void add_context(Id process_id, const ContextRecord& context);
  void add_stream(Id process_id, const StreamRecord& stream);
  void name_stream(Id process_id, uint32_t context, uint32_t stream, std::string_view name);

  // The report's number for a process's device.
  int device(Id process_id, uint32_t ordinal) const;
  // The same for a GPU known from outside any process. `preferred` counts if it is new to the run.
  int device_of_uuid(const std::string& uuid, int preferred);

  Id stream_id(Id process_id, uint32_t context, uint32_t stream,
               std::optional<uint32_t> ordinal = std::nullopt);

  void finish();

 private:
  struct Stream {
    Id id = 0;  // 0 until it is used.
    std::optional<uint32_t> ordinal;
    std::optional<bool> is_non_blocking;
    std::string name;
  };
  using StreamKey = std::tuple<Id, uint32_t, uint32_t>;

  ReportWriter& report_;
  Id run_id_;
  std::map<std::string, int> by_uuid_;
  std::map<int, bool> is_described_;
  std::map<std::pair<Id, uint32_t>, int> by_ordinal_;
  std::map<std::pair<Id, uint32_t>, ContextRecord> contexts_;
  std::map<StreamKey, Stream> streams_;
};

}  // namespace warpglass
