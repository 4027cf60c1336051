// The machine code of the measured kernels, their source lines, and the values of each instruction.
#include <algorithm>

#include "base/error.hpp"
#include "base/source_file.hpp"
#include "report/ingest/counters/collected.hpp"
#include "report/ingest/counters/disassembly.hpp"
#include "report/kernels/compression.hpp"
#include "report/kernels/derived_metrics.hpp"

namespace warpglass {
namespace {

constexpr int64_t kContextLines = 2;
// A library's module has megabytes.
constexpr size_t kModulesInMemory = 32;

constexpr const char* kNoLinesHint =
    "There are no source lines, so this shows SASS. Compile with -lineinfo (nvcc and NVRTC), or "
    "unset TRITON_DISABLE_LINE_INFO. NVIDIA's libraries and PyTorch ship without lines.";

bool was_asked_for(const Run& run, bool samples) {
  return run.properties.contains(samples ? "pc_sampling" : "instruction_counts");
}

std::vector<CodeValue> values_of(const MeasuredLaunch& measurement) {
  std::vector<CodeValue> values = measurement.samples.value_or(std::vector<CodeValue>());
  if (measurement.instruction_counts) {
    std::ranges::copy(*measurement.instruction_counts, std::back_inserter(values));
  }
  return values;
}

using ModuleUsers = std::vector<const MeasuredLaunch*>;

WantedCode wanted_by(const Collected& collected, const ModuleUsers& users) {
  WantedCode wanted;
  for (const MeasuredLaunch* measurement : users) {
    wanted.functions.insert(measurement->mangled_name);
    for (const CodeValue& value : values_of(*measurement)) {
      wanted.functions.insert(value.function);
    }
  }
  if (const auto message = collected.cubins.find(users.front()->facts.cubin_hash);
      message != collected.cubins.end()) {
    wanted.cubin = decompress(message->second).substr(sizeof(uint64_t));
  }
  return wanted;
}

struct Code {
  Id id = 0;
  std::map<std::string, int64_t> starts;  // Of each function.
  std::vector<Instruction> instructions;
};

class CodeWriter {
 public:
  CodeWriter(Run& run, std::string_view cubin, Disassembly disassembly)
      : run_(run), disassembly_(std::move(disassembly)) {
    if (!cubin.empty()) {
      cubin_id_ = ++run.report.last_id("cubins");
      run.report.table("cubins", "id, zstd").add({cubin_id_, compress(cubin)});
      // Without counters, this is why nothing is said of a kernel.
      if (!disassembly_.problem.empty()) {
        run.tell_user(disassembly_.problem);
      }
    }
  }

  Id write(const MeasuredLaunch& measurement, Id kernel_id) {
    const std::vector<CodeValue> values = values_of(measurement);
    std::set<std::string> callees;
    for (const CodeValue& value : values) {
      callees.insert(value.function);
    }
    callees.erase(measurement.mangled_name);
    Code& code = codes_[{measurement.mangled_name, callees}];
    if (code.id == 0) {
      code = write_instructions(measurement.mangled_name, callees);
    }

    std::map<int64_t, Instruction> instructions;
    for (const Instruction& instruction : code.instructions) {
      instructions[instruction.pc_offset] = instruction;
    }
    std::map<std::pair<int64_t, std::string>, int64_t> sums;
    for (const CodeValue& value : values) {
      sums[{code.starts[value.function] + value.pc_offset, value.metric}] += value.value;
    }
    std::map<std::string, double> stalls;
    TableWriter& rows =
        run_.report.table("instruction_metrics", "kernel_id, pc_offset, metric, value");
    for (const auto& [key, sum] : sums) {
      const auto& [offset, metric] = key;
      rows.add({kernel_id, offset, metric, static_cast<double>(sum)});
      instructions[offset].counters.add(metric, sum);
      if (metric.starts_with(kStallSamples)) {
        stalls[metric] += sum;
      }
    }
    for (const auto& [metric, samples] : stalls) {
      metric_rows(run_).add({kernel_id, metric, samples, "sample", std::nullopt});
    }
    write_derived(measurement, kernel_id, instructions, !code.instructions.empty());
    return code.id;
  }

 private:
  Code write_instructions(const std::string& kernel, const std::set<std::string>& callees) {
    Code code{.id = ++run_.report.last_id("codes"), .starts = {{kernel, 0}}};
    for (const std::string& callee : callees) {
      code.starts.emplace(callee, std::ssize(code.starts) * kCalleeSpacing);
    }
    TableWriter& rows =
        run_.report.table("instructions", "code_id, pc_offset, sass, ptx, ptx_line");
    TableWriter& places =
        run_.report.table("instruction_lines", "code_id, pc_offset, depth, file, line");
    std::map<std::string, std::set<int64_t>> lines;
    for (const auto& [function, start] : code.starts) {
      for (Instruction instruction : disassembly_.functions[function]) {
        const int64_t offset = instruction.pc_offset += start;
        rows.add({code.id, offset, instruction.sass, or_null(instruction.ptx),
                  or_null(instruction.ptx_line)});
        if (const std::optional<SourceLocation> own = instruction.own_location()) {
          int depth = 0;
          places.add(
              {code.id, offset, depth, instruction.location->file, instruction.location->line});
          for (const SourceLocation& caller : instruction.inlined_at) {
            places.add({code.id, offset, ++depth, caller.file, caller.line});
          }
          lines[own->file].insert(own->line);
        }
        code.instructions.push_back(std::move(instruction));
      }
    }
    std::string hint =
        disassembly_.problem.empty() && lines.empty() ? kNoLinesHint : disassembly_.problem;
    for (const auto& [file, numbers] : lines) {
      // A stranger's journal could name any of the user's files.
      if (!run_.is_live) {
        hint =
            "This report was built from a leftover journal, so its lines have numbers and no text. "
            "Record again to see them.";
      } else if (!write_source(code.id, file, numbers)) {
        hint = text(
            "{} could not be read, so its lines have numbers and no text. Name its folder in "
            "WARPGLASS_SOURCE_PATH.",
            file);
      }
    }
    run_.report.table("codes", "id, cubin_id, is_debug_build, hint")
        .add({code.id, or_null(cubin_id_), disassembly_.is_debug_build, or_null(hint)});
    return code;
  }

  bool write_source(Id code_id, const std::string& file, const std::set<int64_t>& numbers) {
    const std::vector<std::string> lines = read_source_lines(file);
    TableWriter& rows = run_.report.table("code_sources", "code_id, file, line, text");
    int64_t next = 1;
    for (const int64_t number : numbers) {
      const int64_t last = std::min(number + kContextLines, std::ssize(lines));
      for (next = std::max(next, number - kContextLines); next <= last; ++next) {
        rows.add({code_id, file, next, lines[next - 1]});
      }
    }
    return !lines.empty();
  }

  void write_derived(const MeasuredLaunch& measurement, Id kernel_id,
                     const std::map<int64_t, Instruction>& instructions, bool has_opcodes) {
    for (const ComputedMetric& metric : computed_metrics()) {
      const bool of_samples = metric.origin == ComputedMetric::kSamples;
      if (!metric.of_instruction || measurement.traced || !was_asked_for(run_, of_samples)) {
        continue;
      }
      std::string caveat;
      if (!(of_samples ? measurement.samples : measurement.instruction_counts)) {
        caveat = measurement.is_uncounted && !of_samples ? kUncountedCaveat
                                                         : why_incomplete(measurement);
      } else if (metric.needs_opcodes && !has_opcodes) {
        caveat = "not measured, because the kernel could not be disassembled";
      }
      double sum = 0;
      for (const auto& [offset, instruction] : instructions) {
        sum += metric.of_instruction(instruction);
      }
      metric_rows(run_).add({kernel_id, metric.name, caveat.empty() ? Cell(sum) : Cell(),
                             metric.unit, or_null(caveat)});
    }
  }

  Run& run_;
  Id cubin_id_ = 0;
  Disassembly disassembly_;
  std::map<std::pair<std::string, std::set<std::string>>, Code> codes_;
};

}  // namespace

KernelIds write_code(const Collected& collected, const KernelIds& kernels, Run& run) {
  KernelIds codes;
  const bool is_asked_for = was_asked_for(run, true) || was_asked_for(run, false);
  std::map<uint64_t, ModuleUsers> by_cubin;
  for (const MeasuredLaunch& measurement : collected.measurements) {
    // Without all its counters, a kernel is explained from its code.
    if (is_asked_for || (measurement.arguments && !measurement.has_all_passes())) {
      by_cubin[measurement.facts.cubin_hash].push_back(&measurement);
    }
  }
  for (auto next = by_cubin.begin(); next != by_cubin.end();) {
    std::vector<WantedCode> wanted;
    auto module = next;
    for (; next != by_cubin.end() && wanted.size() < kModulesInMemory; ++next) {
      wanted.push_back(wanted_by(collected, next->second));
    }
    std::vector<Disassembly> read = disassemble(wanted);
    for (size_t index = 0; index < wanted.size(); ++index, ++module) {
      CodeWriter writer(run, wanted[index].cubin, std::move(read[index]));
      for (const MeasuredLaunch* measurement : module->second) {
        codes[measurement] = writer.write(*measurement, kernels.at(measurement));
      }
    }
  }
  return codes;
}

}  // namespace warpglass
