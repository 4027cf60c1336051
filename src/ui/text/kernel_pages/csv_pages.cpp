#include <cmath>

#include "analysis/kernel/hot_spots.hpp"
#include "analysis/kernel/section_views.hpp"
#include "base/error.hpp"
#include "ui/text/kernel_pages/readable.hpp"
#include "ui/text/tables.hpp"

namespace warpglass {
namespace {

std::string csv_line(Row start, const Row& rest) {
  start.insert(start.end(), rest.begin(), rest.end());
  std::string line;
  for (Value& value : start) {
    // A count reads as an integer, not as 8.388608e+06.
    if (const double* real = std::get_if<double>(&value);
        real != nullptr && *real == std::floor(*real) && std::abs(*real) < 1e18) {
      value = static_cast<int64_t>(*real);
    }
    line += csv_field(value, ',', true) + (&value == &start.back() ? '\n' : ',');
  }
  return line;
}

Row launch_headings() {
  return {"ID",     "Process ID", "Process Name", "Host Name", "Kernel Name", "Context",
          "Stream", "Block Size", "Grid Size",    "Device",    "CC"};
}

Row launch_fields(const KernelDetails& details) {
  const MeasuredKernel& kernel = details.kernel;
  return {details.number,
          kernel.pid,
          kernel.process_name,
          kernel.host,
          kernel.name,
          kernel.context,
          kernel.stream,
          dimensions(kernel.block),
          dimensions(kernel.grid),
          kernel.device,
          text("{}.{}", kernel.compute_major, kernel.compute_minor)};
}

// Each number of a table under a name of its own, made of its row's labels and its column's.
std::vector<std::tuple<std::string, std::string, Value>> cells_of(const Table& table) {
  std::vector<std::tuple<std::string, std::string, Value>> cells;
  for (const Row& row : table.rows) {
    std::string name = table.title + ":";
    for (size_t i = 0; i < row.size(); ++i) {
      if (std::holds_alternative<std::string>(row[i])) {
        name += " " + as_text(row[i]) + ",";
      } else if (is_known(row[i])) {
        cells.emplace_back(name + " " + table.columns[i].name, table.columns[i].unit, row[i]);
      }
    }
  }
  return cells;
}

std::string details_csv(Kernels kernels) {
  std::string output =
      csv_line(launch_headings(), {"Section Name", "Metric Name", "Metric Unit", "Metric Value"});
  for (const KernelDetails& details : kernels) {
    const Row launch = launch_fields(details);
    for (const Section& section : details.sections) {
      for (const SectionValue& value : section.values) {
        output += csv_line(launch, {section.title, value.label, value.unit, to_value(value.value)});
      }
      for (const Table& table : section.tables) {
        for (const auto& [name, unit, value] : cells_of(table)) {
          output += csv_line(launch, {section.title, name, unit, value});
        }
      }
    }
  }
  return output;
}

std::string raw_csv(Kernels kernels) {
  std::map<std::string, std::string> units;
  for (const KernelDetails& details : kernels) {
    for (const auto& [name, metric] : details.kernel.metrics) {
      units[name] = metric.unit;
    }
  }
  const auto for_each_metric = [&](const auto& field) {
    Row row;
    for (const auto& [name, unit] : units) {
      row.emplace_back(field(name));
    }
    return row;
  };
  std::string output =
      csv_line(launch_headings(), for_each_metric([](const std::string& name) { return name; })) +
      csv_line(Row(launch_headings().size()),
               for_each_metric([&](const std::string& name) { return units[name]; }));
  for (const KernelDetails& details : kernels) {
    output += csv_line(launch_fields(details), for_each_metric([&](const std::string& name) {
                         return to_value(details.kernel.value(name));
                       }));
  }
  return output;
}

std::string source_csv(Kernels kernels) {
  std::string output = csv_line(
      launch_headings(), {"Offset", "File", "Line", "PTX", "SASS", "Samples", "Not-Issued Samples",
                          "Stalls", "Executions", "Thread Executions", "Sectors", "Excess Sectors",
                          "Wavefronts", "Excess Wavefronts"});
  for (const KernelDetails& details : kernels) {
    const Row launch = launch_fields(details);
    for (const Instruction& instruction : details.source.instructions) {
      const std::optional<SourceLocation> place = instruction.own_location();
      const CodeCounters& counts = instruction.counters;
      output +=
          csv_line(launch, {instruction.pc_offset, place ? Value(place->file) : Value(),
                            place ? Value(place->line) : Value(), instruction.ptx, instruction.sass,
                            counts.samples, counts.not_issued_samples, main_stalls(counts),
                            counts.executions, counts.thread_executions, counts.sectors,
                            counts.excess_sectors, counts.wavefronts, counts.excess_wavefronts});
    }
  }
  return output;
}

}  // namespace

std::string page_csv(Kernels kernels, std::string_view page) {
  return page == "raw"      ? raw_csv(kernels)
         : page == "source" ? source_csv(kernels)
                            : details_csv(kernels);
}

}  // namespace warpglass
