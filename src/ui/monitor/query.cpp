#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"
#include "ui/monitor/device_text.hpp"
#include "ui/text/tables.hpp"
#include "ui/text/terminal.hpp"

namespace warpglass {
namespace {

// These have no reader, since they come from the process.
constexpr DeviceField kProcessFields[] = {
    {"pid", "", "", "The process"},
    {"process_name", "name", "", "Its program"},
    {"used_gpu_memory", "used_memory", "MiB", "Its memory on this GPU"},
};

const DeviceField* find_field(DeviceQuery::Subject subject, std::string_view name) {
  const auto* found = std::ranges::find_if(kProcessFields, [&](const DeviceField& field) {
    return field.name == name || field.alias == name;
  });
  return subject == DeviceQuery::kProcesses && found != std::end(kProcessFields)
             ? found
             : find_device_field(name);
}

std::vector<DeviceField> all_fields(DeviceQuery::Subject subject) {
  std::vector<DeviceField> fields(device_fields().begin(), device_fields().end());
  if (subject == DeviceQuery::kProcesses) {
    fields.insert(fields.begin(), std::begin(kProcessFields), std::end(kProcessFields));
  }
  return fields;
}

[[noreturn]] void refuse(DeviceQuery::Subject subject, const std::string& name) {
  std::vector<std::string> names;
  for (const DeviceField& field : all_fields(subject)) {
    names.emplace_back(field.name);
  }
  fail<UsageError>("`{}` is not a field. The nearest are {}; --help-query-{} lists them all.", name,
                   join(nearest_words(name, names), ", "),
                   subject == DeviceQuery::kDevices ? "gpu" : "compute-apps");
}

Value read_field(const DeviceField& field, const NvmlDevice& device, const GpuProcess& process) {
  if (field.read != nullptr) {
    return field.read(device);
  }
  if (field.name == "process_name") {
    return process.name.empty() ? Value() : Value(process.name);
  }
  return field.name == "pid" ? Value(process.pid) : process.memory_mib;
}

}  // namespace

DeviceQuery::DeviceQuery(Subject subject, std::span<const std::string> fields, bool shows_units)
    : subject_(subject), shows_units_(shows_units) {
  for (std::string name : fields) {
    std::erase(name, ' ');
    const DeviceField* field = name.empty() ? nullptr : find_field(subject, name);
    if (field == nullptr) {
      refuse(subject, name);
    }
    fields_.push_back(field);
    // A process's row says gpu_name, where a device's says name.
    const bool keeps_name =
        (subject == kProcesses && field->read != nullptr) || name.starts_with("clocks_throttle");
    headings_.push_back((keeps_name ? name : std::string(field->name)) +
                        (field->unit.empty() ? "" : text(" [{}]", field->unit)));
  }
}

std::string DeviceQuery::heading() const { return join(headings_, ", ") + '\n'; }

std::string DeviceQuery::row(const NvmlDevice& device, const GpuProcess& process) const {
  std::vector<std::string> cells;
  for (const DeviceField* field : fields_) {
    const Value value = read_field(*field, device, process);
    const std::string unit = shows_units_ && !field->unit.empty() ? text(" {}", field->unit) : "";
    if (const auto* words = std::get_if<std::string>(&value)) {
      cells.push_back(csv_field(printable(*words)));
    } else if (const auto* real = std::get_if<double>(&value)) {
      cells.push_back(text("{:.2f}{}", *real, unit));
    } else {
      cells.push_back(is_known(value) ? shown(value, unit) : "[N/A]");
    }
  }
  return join(cells, ", ") + '\n';
}

std::string DeviceQuery::rows(Devices devices) const {
  std::string lines;
  for (const NvmlDevice& device : devices) {
    if (subject_ == kDevices) {
      lines += row(device, {});
      continue;
    }
    for (const GpuProcess& process : device.processes()) {
      lines += process.kind != "G" ? row(device, process) : "";
    }
  }
  return lines;
}

std::string DeviceQuery::help(Subject subject) {
  Table table{.columns = {{"Field"}, {"Unit"}, {"Meaning"}}};
  for (const DeviceField& field : all_fields(subject)) {
    table.rows.push_back({text("{}{}{}", field.name, field.alias.empty() ? "" : ", ", field.alias),
                          std::string(field.unit), std::string(field.help)});
  }
  return table_text(table);
}

}  // namespace warpglass
