#include <cmath>

#include "base/error.hpp"
#include "base/words.hpp"
#include "ui/monitor/device_text.hpp"
#include "ui/text/tables.hpp"
#include "ui/text/terminal.hpp"

namespace warpglass {
namespace {

Row device_row(const NvmlDevice& device) {
  const auto field = [&](std::string_view name, std::string_view unit) {
    return shown(device.read(name), unit);
  };
  return {int64_t{device.index},
          field("utilization.gpu", "%"),
          field("memory.used", "") + " / " + field("memory.total", " MiB"),
          field("utilization.memory", "%"),
          field("temperature.gpu", " C"),
          field("power.draw", "") + " / " + field("enforced.power.limit", " W"),
          field("fan.speed", "%"),
          field("clocks.sm", " MHz"),
          field("clocks.mem", " MHz")};
}

Table table_with(std::initializer_list<const char*> headings) {
  Table table;
  for (const char* heading : headings) {
    table.columns.push_back({heading});
  }
  return table;
}

}  // namespace

std::string shown(const Value& value, std::string_view unit) {
  if (!is_known(value)) {
    return "N/A";
  }
  const auto* real = std::get_if<double>(&value);
  return (real ? std::to_string(std::lround(*real)) : printable(as_text(value))).append(unit);
}

std::string driver_line(const NvmlDevice& device) {
  return text("Driver {} · CUDA {} · {}", shown(device.read("driver_version")),
              shown(device.read("cuda_version")), as_text(device.read("timestamp")).substr(0, 19));
}

std::string throttling_text(const NvmlDevice& device) {
  const std::vector<std::string> reasons = device.throttle_reasons();
  return reasons.empty() ? "none" : join(reasons, ", ");
}

Table process_table(Devices devices) {
  Table table = table_with({"GPU", "PID", "Type", "Memory in use", "Process"});
  for (const NvmlDevice& device : devices) {
    for (const GpuProcess& process : device.processes()) {
      table.rows.push_back({int64_t{device.index}, std::to_string(process.pid), process.kind,
                            shown(process.memory_mib, " MiB"),
                            process.name.empty() ? "N/A" : shorten(printable(process.name), 60)});
    }
  }
  return table;
}

std::string overview_text(Devices devices) {
  Table models = table_with({"GPU", "Model", "Bus", "State", "Throttled by"});
  Table loads = table_with({"GPU", "Busy", "Memory in use", "Memory bandwidth", "Temp", "Power",
                            "Fan", "SM clock", "Mem clock"});
  for (const NvmlDevice& device : devices) {
    models.rows.push_back({int64_t{device.index}, shown(device.read("name")),
                           shown(device.read("pci.bus_id")), shown(device.read("pstate")),
                           throttling_text(device)});
    loads.rows.push_back(device_row(device));
  }
  const Table processes = process_table(devices);
  return text("{}\n\n{}\n{}\n{}\n{}", driver_line(devices.front()), table_text(models),
              table_text(loads),
              processes.rows.empty() ? "No process uses a GPU.\n" : table_text(processes),
              wrap("Busy is the time in which any kernel ran. Memory bandwidth is the time in "
                   "which memory was read or written, and says nothing of how full it is."));
}

std::string overview_json(Devices devices) {
  Json list = Json::array();
  for (const NvmlDevice& device : devices) {
    Json entry;
    for (const DeviceField& field : device_fields()) {
      entry.set(field.name, field.read(device));
    }
    Json processes = Json::array();
    for (const GpuProcess& process : device.processes()) {
      processes.add(Json()
                        .set("pid", process.pid)
                        .set("type", process.kind)
                        .set("process_name", process.name)
                        .set("used_gpu_memory", process.memory_mib));
    }
    list.add(entry.set("processes", std::move(processes)));
  }
  return list.dump() + '\n';
}

std::string device_list(Devices devices) {
  std::string lines;
  for (const NvmlDevice& device : devices) {
    lines += text("GPU {}: {} (UUID: {})\n", device.index, shown(device.read("name")),
                  shown(device.read("uuid")));
  }
  return lines;
}

}  // namespace warpglass
