#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "ui/monitor/device_text.hpp"

namespace warpglass {

struct DeviceLines::Column {
  char group;
  std::string_view heading;
  std::string_view unit;
  std::string_view field;
};

namespace {

constexpr DeviceLines::Column kColumns[] = {
    {'p', "pwr", "W", "power.draw"},
    {'p', "gtemp", "C", "temperature.gpu"},
    {'p', "mtemp", "C", "temperature.memory"},
    {'u', "sm", "%", "utilization.gpu"},
    {'u', "mem", "%", "utilization.memory"},
    {'u', "enc", "%", "utilization.encoder"},
    {'u', "dec", "%", "utilization.decoder"},
    {'u', "jpg", "%", "utilization.jpeg"},
    {'u', "ofa", "%", "utilization.ofa"},
    {'c', "mclk", "MHz", "clocks.mem"},
    {'c', "pclk", "MHz", "clocks.sm"},
    {'v', "pviol", "%", "clocks_event_reasons_counters.sw_power_cap"},
    {'v', "tviol", "%", "clocks_event_reasons_counters.sw_thermal_slowdown"},
    {'m', "fb", "MB", "memory.used"},
    {'m', "bar1", "MB", "memory.bar1.used"},
    {'e', "sbecc", "errs", "ecc.errors.corrected.volatile.total"},
    {'e', "dbecc", "errs", "ecc.errors.uncorrected.volatile.total"},
    {'e', "pci", "errs", "pcie.replays"},
    {'t', "rxpci", "MB/s", "pcie.rx"},
    {'t', "txpci", "MB/s", "pcie.tx"},
};

}  // namespace

DeviceLines::DeviceLines(const std::string& groups, const std::string& stamps)
    : shows_date_(stamps.find('D') != std::string::npos),
      shows_time_(stamps.find('T') != std::string::npos) {
  if (groups.empty() || groups.find_first_not_of("pucvmet") != std::string::npos) {
    fail<UsageError>("-s takes letters of pucvmet, not `{}`. See `warpglass monitor --help`.",
                     groups);
  }
  if (stamps.find_first_not_of("DT") != std::string::npos) {
    fail<UsageError>("-o takes D for the date, T for the time, or both, not `{}`.", stamps);
  }
  for (const char group : groups) {
    for (const Column& column : kColumns) {
      if (column.group == group && std::ranges::count(columns_, &column) == 0) {
        columns_.push_back(&column);
      }
    }
  }
}

std::string DeviceLines::heading() const {
  std::string names =
      text("#{}{} gpu", shows_date_ ? "Date     " : "", shows_time_ ? "Time     " : "");
  std::string units =
      text("#{}{} Idx", shows_date_ ? "YYYYMMDD " : "", shows_time_ ? "HH:MM:SS " : "");
  for (const Column* column : columns_) {
    names += text(" {:>6}", column->heading);
    units += text(" {:>6}", column->unit);
  }
  return names + '\n' + units + '\n';
}

// The driver counts the time in which clocks were held down, from when it was loaded.
Value DeviceLines::share_since_last(const NvmlDevice& device, const Column& column) {
  const Value total = device.read(column.field);
  if (!is_known(total)) {
    return {};
  }
  const Reading now{as_integer(total), std::chrono::steady_clock::now()};
  const auto [entry, is_first] = last_.try_emplace({device.index, &column}, now);
  const Reading before = std::exchange(entry->second, now);
  const std::chrono::duration<double, std::micro> passed = now.time - before.time;
  const auto held_us = static_cast<double>(now.total_us - before.total_us);
  return is_first ? 0.0 : std::clamp(100 * held_us / passed.count(), 0.0, 100.0);
}

std::string DeviceLines::rows(Devices devices) {
  std::string lines;
  for (const NvmlDevice& device : devices) {
    std::string stamp = as_text(device.read("timestamp"));
    std::erase(stamp, '/');
    lines += text(" {}{}{:>4}", shows_date_ ? stamp.substr(0, 9) : "",
                  shows_time_ ? stamp.substr(9, 8) + ' ' : "", device.index);
    for (const Column* column : columns_) {
      const Value value =
          column->group == 'v' ? share_since_last(device, *column) : device.read(column->field);
      lines += text(" {:>6}", is_known(value) ? shown(value) : "-");
    }
    lines += '\n';
  }
  return lines;
}

}  // namespace warpglass
