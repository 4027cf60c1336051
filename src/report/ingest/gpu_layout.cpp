#include "report/ingest/gpu_layout.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

// As NVML prints it.
std::string uuid_text(const DeviceRecord& device) {
  std::string uuid = "GPU";
  for (size_t i = 0; i < sizeof device.uuid; ++i) {
    uuid += text("{}{:02x}", i % 2 == 0 && i != 2 && i <= 10 ? "-" : "", device.uuid[i]);
  }
  return uuid;
}

}  // namespace

// A list of numbers gives the machine's own numbering, which is what its users know.
void GpuLayout::set_visible_devices(Id process_id, std::string_view cuda_visible_devices) {
  uint32_t ordinal = 0;
  for (std::string& word : split(cuda_visible_devices, ',')) {
    std::erase(word, ' ');
    if (const auto number = parse_number<uint16_t>(word)) {
      by_ordinal_.emplace(std::pair(process_id, ordinal), *number);
    }
    ++ordinal;
  }
}

int GpuLayout::device_of_uuid(const std::string& uuid, int preferred) {
  if (!by_uuid_.contains(uuid)) {
    preferred = std::clamp(preferred, 0, int{UINT16_MAX});
    while (!is_described_.emplace(preferred, false).second) {
      ++preferred;
    }
    by_uuid_[uuid] = preferred;
  }
  return by_uuid_[uuid];
}

void GpuLayout::add_device(Id process_id, const DeviceRecord& found, std::string_view name) {
  const std::string uuid = uuid_text(found);
  const int number = device_of_uuid(uuid, device(process_id, found.device));
  by_ordinal_[{process_id, found.device}] = number;
  if (!std::exchange(is_described_[number], true)) {
    report_
        .table("devices",
               "run_id, id, name, uuid, compute_major, compute_minor, sm_count, clock_khz, "
               "memory_bytes, memory_bytes_per_second, l2_bytes, copy_engines")
        .add({run_id_, number, name, uuid, found.compute_major, found.compute_minor, found.sm_count,
              found.clock_khz, found.memory_bytes, found.memory_kilobytes_per_second * 1000,
              found.l2_bytes, found.copy_engines});
  }
}

void GpuLayout::add_context(Id process_id, const ContextRecord& context) {
  contexts_[{process_id, context.context}] = context;
}

void GpuLayout::add_stream(Id process_id, const StreamRecord& stream) {
  streams_[{process_id, stream.context, stream.stream}].is_non_blocking =
      stream.is_non_blocking != 0;
}

void GpuLayout::name_stream(Id process_id, uint32_t context, uint32_t stream,
                            std::string_view name) {
  streams_[{process_id, context, stream}].name = name;
}

int GpuLayout::device(Id process_id, uint32_t ordinal) const {
  const auto known = by_ordinal_.find({process_id, ordinal});
  return known != by_ordinal_.end() ? known->second : static_cast<int>(ordinal);
}

Id GpuLayout::stream_id(Id process_id, uint32_t context, uint32_t number,
                        std::optional<uint32_t> ordinal) {
  Stream& stream = streams_[{process_id, context, number}];
  stream.ordinal = ordinal ? ordinal : stream.ordinal;
  return stream.id != 0 ? stream.id : stream.id = ++report_.last_id("streams");
}

void GpuLayout::finish() {
  auto& rows = report_.table("streams", "id, process_id, device, context, stream, kind, name");
  for (const auto& [key, stream] : streams_) {
    const auto& [process_id, context_id, number] = key;
    const ContextRecord& context = contexts_[{process_id, context_id}];
    const char* kind = number == context.default_stream ? "default"
                       : !stream.is_non_blocking        ? ""
                       : *stream.is_non_blocking        ? "non-blocking"
                                                        : "blocking";
    if (stream.id != 0) {
      rows.add({stream.id, process_id, device(process_id, stream.ordinal.value_or(context.device)),
                context_id, number, or_null(kind), or_null(stream.name)});
    }
  }
}

}  // namespace warpglass
