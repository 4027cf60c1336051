#include "report/kernels/source.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/source_file.hpp"
#include "report/kernels/derived_metrics.hpp"
#include "report/kernels/guesses.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {
namespace {

void add_stall(std::vector<StallSamples>& stalls, std::string_view reason, int64_t samples) {
  const auto found = std::ranges::find(stalls, reason, &StallSamples::reason);
  if (found != stalls.end()) {
    found->samples += samples;
  } else {
    stalls.push_back({std::string(reason), samples});
  }
  std::ranges::stable_sort(stalls, std::greater(), &StallSamples::samples);
}

using Instructions = std::map<int64_t, Instruction>;

constexpr std::array<std::string_view, 4> kUnknownNames = {"", "addresses", "threads",
                                                           "executions"};

Instructions read_instructions(const Database& report, const Value& code) {
  Instructions instructions;
  const auto at = [&](const Row& row) -> Instruction& {
    Instruction& instruction = instructions[as_integer(row[0])];
    instruction.pc_offset = as_integer(row[0]);
    return instruction;
  };
  const auto rows = [&](const char* sql, const Value& key) {
    return report.query(sql, {key}).rows;
  };
  for (const Row& row :
       rows("SELECT pc_offset, sass, ptx, ptx_line FROM stored.instructions WHERE code_id = $1",
            code)) {
    Instruction& instruction = at(row);
    instruction.sass = as_text(row[1]);
    instruction.opcode = opcode_of(instruction.sass);
    instruction.ptx = as_text(row[2]);
    instruction.ptx_line = as_integer(row[3]);
  }
  for (const Row& row : rows("SELECT pc_offset, file, line FROM stored.instruction_lines "
                             "WHERE code_id = $1 ORDER BY depth",
                             code)) {
    at(row).add_location({as_text(row[1]), as_integer(row[2])});
  }
  return instructions;
}

// Adds either the samples or the counts that one table has. Returns whether it has any.
bool add_values(const Database& report, const char* table, int64_t kernel_id, bool are_samples,
                Instructions& instructions) {
  const Table values =
      report.query(text("SELECT pc_offset, metric, value FROM stored.{} "
                        "WHERE kernel_id = $1 AND {} starts_with(metric, $2) ORDER BY metric",
                        table, are_samples ? "" : "NOT"),
                   {kernel_id, std::string(kStallSamples)});
  for (const Row& row : values.rows) {
    Instruction& instruction = instructions[as_integer(row[0])];
    instruction.pc_offset = as_integer(row[0]);
    if (const std::string metric = as_text(row[1]); metric.starts_with(kGuessed)) {
      instruction.guessed.add(metric.substr(kGuessed.size()), as_integer(row[2]));
    } else {
      instruction.counters.add(metric, as_integer(row[2]));
    }
  }
  return !values.rows.empty();
}

void add_uncertainties(const Database& report, int64_t kernel_id, Instructions& instructions) {
  for (const Row& row : report
                            .query("SELECT pc_offset, unknown, cause, cause_pc_offset "
                                   "FROM stored.unknown_instructions WHERE kernel_id = $1",
                                   {kernel_id})
                            .rows) {
    const auto found = instructions.find(as_integer(row[0]));
    const auto name = std::ranges::find(kUnknownNames, as_text(row[1]));
    if (found == instructions.end() || name == kUnknownNames.end()) {
      continue;
    }
    Instruction& instruction = found->second;
    CodeCounters& counts = instruction.counters;
    counts.unknown = static_cast<Unknown>(name - kUnknownNames.begin());
    instruction.uncertainty = {counts.unknown, as_text(row[2]),
                               is_known(row[3]) ? std::optional(as_integer(row[3])) : std::nullopt};
    if (counts.unknown == Unknown::kAddresses && instruction.uncertainty.cause == kLoadedCause &&
        is_one_of(instruction, "LDG LD")) {
      counts.dependent_loads = counts.executions;
    }
  }
}

// Counters win. Samples and counts come from different launches, so either may be missing alone.
void add_values(const Database& report, const MeasuredKernel& kernel, Instructions& instructions,
                KernelSource& source) {
  for (const bool are_samples : {true, false}) {
    const auto add_from = [&](const char* table) {
      return add_values(report, table, kernel.id, are_samples, instructions);
    };
    const bool is_measured = !kernel.ignores_counters && add_from("instruction_metrics");
    (are_samples ? source.has_estimated_samples : source.has_estimated_counts) =
        !is_measured && add_from("estimated_instruction_metrics");
  }
  if (source.has_estimated_counts) {
    add_uncertainties(report, kernel.id, instructions);
  }
}

// A warp that has exited waits for its stores, so that time belongs to their line.
CodeCounters take_drain(CodeCounters& counters) {
  const int64_t samples = counters.stalled_on("drain");
  if (samples == 0) {
    return {};
  }
  const CodeCounters drain{.samples = samples,
                           .not_issued_samples = std::min(samples, counters.not_issued_samples),
                           .stalls = {{"drain", samples}}};
  counters.samples -= drain.samples;
  counters.not_issued_samples -= drain.not_issued_samples;
  std::erase_if(counters.stalls, [](const StallSamples& stall) { return stall.reason == "drain"; });
  return drain;
}

// Excess traffic fills a queue that other lines then wait for, so it answers for its share of that.
double cost_of(const CodeCounters& line, const CodeCounters& total) {
  const auto caused = [&](const char* stall, int64_t excess, int64_t traffic) {
    const double elsewhere = total.stalled_on(stall) - line.stalled_on(stall);
    return elsewhere * excess / std::max<int64_t>(1, traffic);
  };
  return line.samples + caused("mio_throttle", line.excess_wavefronts, total.wavefronts) +
         caused("lg_throttle", line.excess_sectors, total.sectors);
}

void gather_lines(const Database& report, const Value& code, KernelSource& source) {
  std::map<std::pair<std::string, int64_t>, SourceLine> lines;
  for (const Row& row :
       report.query("SELECT file, line, text FROM stored.code_sources WHERE code_id = $1", {code})
           .rows) {
    lines[{as_text(row[0]), as_integer(row[1])}].text = as_text(row[2]);
  }
  SourceLine* last_store = nullptr;
  for (size_t i = 0; i < source.instructions.size(); ++i) {
    const Instruction& instruction = source.instructions[i];
    if (const auto location = instruction.own_location()) {
      SourceLine& line = lines[{location->file, location->line}];
      CodeCounters counters = instruction.counters;
      if (last_store != nullptr) {
        last_store->counters.add(take_drain(counters));
      }
      line.counters.add(counters);
      line.instructions.push_back(i);
      last_store = is_one_of(instruction, "STG ST STL RED REDG") ? &line : last_store;
    }
  }
  for (auto& [place, line] : lines) {
    line.location = {place.first, place.second};
    if (line.counters.samples > 0) {
      source.hottest.push_back(source.lines.size());
    }
    source.lines.push_back(std::move(line));
  }
  std::ranges::stable_sort(source.hottest, std::greater(), [&](size_t line) {
    return cost_of(source.lines[line].counters, source.total);
  });
}

}  // namespace

std::string_view name_of(Unknown unknown) { return kUnknownNames.at(static_cast<size_t>(unknown)); }

const Instruction* KernelSource::instruction_at(std::optional<int64_t> pc_offset) const {
  const auto found =
      std::ranges::lower_bound(instructions, pc_offset.value_or(-1), {}, &Instruction::pc_offset);
  return found != instructions.end() && found->pc_offset == pc_offset ? &*found : nullptr;
}

void CodeCounters::add(std::string_view metric, int64_t value) {
  if (metric.starts_with(kStallSamples)) {
    if (metric.ends_with("_not_issued")) {
      not_issued_samples += value;
    } else {
      samples += value;
      add_stall(stalls, metric.substr(kStallSamples.size()), value);
    }
  } else if (metric == kExecutionsMetric) {
    executions += value;
  } else if (metric == kThreadsMetric) {
    thread_executions += value;
  } else if (metric == kPredicatedOnMetric) {
    predicated_on_thread_executions += value;
  } else if (metric == kSectorsMetric) {
    sectors += value;
    excess_sectors += value;
  } else if (metric == kIdealSectorsMetric) {
    excess_sectors -= value;
  } else if (metric == kWavefrontsMetric) {
    wavefronts += value;
    excess_wavefronts += value;
  } else if (metric == kIdealWavefrontsMetric) {
    excess_wavefronts -= value;
  } else if (metric == kLocalSectorsMetric) {
    local_sectors += value;
  } else if (metric == kCollidingAtomicsMetric) {
    colliding_atomics += value;
  }
}

void CodeCounters::add(const CodeCounters& other) {
  samples += other.samples;
  not_issued_samples += other.not_issued_samples;
  executions += other.executions;
  thread_executions += other.thread_executions;
  predicated_on_thread_executions += other.predicated_on_thread_executions;
  sectors += other.sectors;
  excess_sectors += other.excess_sectors;
  wavefronts += other.wavefronts;
  excess_wavefronts += other.excess_wavefronts;
  local_sectors += other.local_sectors;
  colliding_atomics += other.colliding_atomics;
  dependent_loads += other.dependent_loads;
  unknown = std::max(unknown, other.unknown);
  for (const StallSamples& stall : other.stalls) {
    add_stall(stalls, stall.reason, stall.samples);
  }
}

int64_t CodeCounters::stalled_on(std::string_view reason) const {
  const auto found = std::ranges::find(stalls, reason, &StallSamples::reason);
  return found != stalls.end() ? found->samples : 0;
}

void Instruction::add_location(SourceLocation outer) {
  if (location) {
    inlined_at.push_back(std::move(outer));
  } else {
    location = std::move(outer);
  }
}

std::optional<SourceLocation> Instruction::own_location() const {
  if (!location || !is_library_file(location->file)) {
    return location;
  }
  const auto own = std::ranges::find_if_not(inlined_at, is_library_file, &SourceLocation::file);
  return own != inlined_at.end() ? *own : location;
}

KernelSource read_kernel_source(const Database& report, const MeasuredKernel& kernel) {
  KernelSource source;
  const Table codes = report.query(
      "SELECT c.id, c.is_debug_build, c.hint FROM stored.measurements m "
      "JOIN stored.codes c ON c.id = m.code_id WHERE m.kernel_id = $1",
      {kernel.id});
  if (codes.rows.empty()) {
    source.hint = "No instructions were measured. Record with --set detailed or --set full.";
    return source;
  }
  const Row& code = codes.rows.front();
  source.is_debug_build = as_integer(code[1]) != 0;
  source.hint = as_text(code[2]);
  Instructions instructions = read_instructions(report, code[0]);
  add_values(report, kernel, instructions, source);
  for (auto& [offset, instruction] : instructions) {
    source.total.add(instruction.counters);
    source.instructions.push_back(std::move(instruction));
  }
  gather_lines(report, code[0], source);
  return source;
}

}  // namespace warpglass
