// The rules about how a kernel uses memory.
#include <algorithm>
#include <cmath>

#include "analysis/floors/rates.hpp"
#include "analysis/kernel/memory_hierarchy.hpp"
#include "analysis/kernel/rules/loop_strides.hpp"
#include "analysis/kernel/rules/rule_input.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "nvidia/l2_rates.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {
namespace {

constexpr double kSectorsAWavefront = 4;

constexpr const char* kGlobalSectors =
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum + "
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum";
constexpr const char* kLocalSectors =
    "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum + l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum";

// "4" for 3.99, and "4.5", "17" or "130": further digits are those of a grid's ragged edge.
std::string rounded(double ratio) {
  return ratio < 10 ? text("{:.2g}", ratio) : text("{:.0f}", ratio);
}

// The share of time that less traffic would shorten. While the memory system has room, warps wait
// for its latency, which less traffic does not change.
double traffic_share(const KernelRuleInput& input) {
  constexpr double kQueuesBuildUp = 0.4;
  const double busy = input.memory_busy();
  return busy >= kQueuesBuildUp ? std::max(share_held_by(busy), input.stalled("memory")) : busy;
}

// A contiguous access that starts inside a sector touches exactly one too many.
bool is_misaligned(const CodeCounters& counts) {
  return counts.excess_sectors <= counts.executions &&
         counts.sectors - counts.excess_sectors >= 2 * counts.executions;
}

// What is left of L1's work once accesses are coalesced. It takes a turn for each line of 128
// bytes, so scattered sectors cost it four times as much as contiguous ones.
double wavefronts_left(const KernelRuleInput& input, double scattered_sectors) {
  const double wavefronts = input.number("l1tex__data_pipe_lsu_wavefronts.sum");
  const double needed = input.total([](const Instruction& each) {
    const CodeCounters& counts = each.counters;
    const double sectors = counts.sectors - counts.excess_sectors + counts.local_sectors;
    const double lines = sectors / kSectorsAWavefront;
    return counts.wavefronts +
           (sectors > 0 ? std::max<int64_t>(counts.executions, std::llround(lines)) : 0);
  });
  return wavefronts > 0 ? std::max(needed, wavefronts - scattered_sectors) / wavefronts : 1;
}

// The share of the time that L2 needs for the stores, once they are coalesced.
double storing_busy(const KernelRuleInput& input) {
  const double bytes = input.total(bytes_of("STG ST"));
  return time_at(bytes, kL2Attained.written_bytes * sm_cycles_per_second(input.kernel)) /
         input.kernel.duration_ns.value_or(INFINITY);
}

std::optional<RuleResult> excess_sectors(const KernelRuleInput& input, bool misaligned) {
  const auto excess_of = [&](const Instruction& instruction) {
    return is_misaligned(instruction.counters) == misaligned ? instruction.counters.excess_sectors
                                                             : 0;
  };
  const double excess = input.total(excess_of);
  const double sectors = input.source.total.sectors;
  if (excess <= 0) {
    return std::nullopt;
  }
  const auto over_guilty = [&](int64_t CodeCounters::* field) {
    return static_cast<double>(input.total([&](const Instruction& instruction) {
      return excess_of(instruction) > 0 ? instruction.counters.*field : 0;
    }));
  };
  const double requests = std::max(1.0, over_guilty(&CodeCounters::executions));
  const double actual = over_guilty(&CodeCounters::sectors) / requests;
  const double ideal = actual - excess / requests;

  // Where caches absorb the excess, DRAM moves no less after the fix.
  const double dram_left = std::min(
      1.0, (sectors - excess) * kSectorBytes / std::max(1.0, dram_bytes(input.kernel).value_or(0)));
  const double all_sectors = sectors + input.number(kLocalSectors) + input.source.total.wavefronts;
  const double sectors_left = 1 - excess / all_sectors;
  const std::string& limiter = input.verdict.limiter;
  const double left = limiter == "DRAM" ? dram_left
                      : limiter == "L1TEX" && !misaligned
                          ? wavefronts_left(input, actual * requests)
                          : sectors_left;
  const double other_busy =
      std::max({input.dram_busy() * dram_left, input.busy("lts__throughput") * sectors_left,
                input.issue_busy(), input.busy("sm__inst_executed_pipe_lsu"),
                input.busy("sm__pipe_tensor_cycles_active")});
  const RuleResult result{
      speedup_from(traffic_share(input), left, other_busy),
      text("{} sectors a request where {} would do", rounded(actual), rounded(ideal)),
      {{"sectors_per_request", actual, ""},
       {"ideal_sectors_per_request", ideal, ""},
       {"excess_sectors", excess, "sector"}},
      input.heaviest(excess_of)};
  return misaligned ? result : with_room(std::max(input.issue_busy(), storing_busy(input)), result);
}

// For a report with no instructions, such as an imported one.
std::optional<RuleResult> excess_sectors_in_all(const KernelRuleInput& input) {
  // The widest access moves 16 bytes a thread, so no request needs more sectors than this.
  constexpr double kMostNeeded = 16;
  const double sectors =
      input.kernel.value("derived__global_sectors").value_or(input.number(kGlobalSectors));
  double excess = input.number("derived__global_sectors - derived__global_sectors_ideal");
  std::string detail =
      text("{:.0f}% of the sectors moved are not needed", 100 * excess / std::max(1.0, sectors));
  for (const char* access : {"ld", "st"}) {
    const double requests =
        input.number(text("l1tex__t_requests_pipe_lsu_mem_global_op_{}.sum", access));
    const double moved =
        input.number(text("l1tex__t_sectors_pipe_lsu_mem_global_op_{}.sum", access));
    if (requests > 0 && moved - kMostNeeded * requests > excess) {
      excess = moved - kMostNeeded * requests;
      detail = text("{} touch {} sectors a request, and even the widest need only {}",
                    access[0] == 'l' ? "Loads" : "Stores", rounded(moved / requests), kMostNeeded);
    }
  }
  if (excess <= 0 || excess >= sectors) {
    return std::nullopt;
  }
  const double left = 1 - excess / sectors;
  const double share = input.verdict.memory_percent ? traffic_share(input) : 1;
  return RuleResult{
      speedup_from(share, left, std::max(input.issue_busy(), input.dram_busy() * left)),
      detail,
      {{"excess_sectors", excess, "sector"}}};
}

// Shared memory serves one wavefront a cycle in each SM.
double shared_speedup(const KernelRuleInput& input, double excess) {
  const double cycles = input.number("gpc__cycles_elapsed.max * launch__sm_count");
  const double wavefronts = std::max(excess, input.number("l1tex__data_pipe_lsu_wavefronts.sum"));
  const double other_busy = std::max(input.dram_busy(), input.sm_busy());
  return cycles > 0
             ? speedup_from(share_held_by(wavefronts / cycles), 1 - excess / wavefronts, other_busy)
             : 1;
}

int64_t excess_atomic_wavefronts(const Instruction& instruction) {
  return is_one_of(instruction, "ATOMS") ? instruction.counters.excess_wavefronts : 0;
}

constexpr std::string_view kGlobalAtomics = "ATOM ATOMG RED REDG";

// The compiler may have joined each warp's already. No more than one a thread is counted, since a
// block that makes more has as many results to add.
double atomics_a_block(const KernelRuleInput& input) {
  const double atomics = input.total([](const Instruction& each) {
    return is_one_of(each, kGlobalAtomics) ? each.counters.predicated_on_thread_executions : 0;
  });
  const auto threads = std::max<double>(1, input.kernel.block_threads());
  return atomics > 0 ? std::clamp(atomics / input.kernel.blocks(), 1.0, threads) : threads;
}

// Once each block keeps its own sums over a long loop, few atomics are left.
double speedup_with_own_sums(const KernelRuleInput& input, double share) {
  // A few sums stay in registers. More take an atomic on shared memory for each element.
  constexpr double kFewSumBytes = 64;
  constexpr double kHistogramEfficiency = 0.55;
  const double other_busy = std::max(input.dram_busy(), input.issue_busy());
  if (!input.floor) {
    return speedup_from(share, 1 / atomics_a_block(input), other_busy);
  }
  // A block that makes a single atomic has joined its values already.
  const bool are_few =
      input.kernel.value("derived__footprint_bytes_written").value_or(INFINITY) <= kFewSumBytes ||
      atomics_a_block(input) == 1;
  const double near_floor =
      speedup_near_floor(input, are_few ? kStreamEfficiency : kHistogramEfficiency);
  // The loop also takes the place of many blocks, with their starts, barriers and lone loads.
  return has_short_threads(input)
             ? std::min(near_floor, speedup_from(1, 0, busy_with_long_threads(input)))
             : std::min(near_floor, speedup_from(share, 0, other_busy));
}

// Shared memory has no atomics on floats or on 64 bits, so those are loops that compare and swap.
// Each round lets one thread through for each address, which takes no extra wavefronts.
std::optional<RuleResult> retried_atomics(const KernelRuleInput& input) {
  // Threads that pick among a few dozen bins need fewer.
  constexpr double kManyRounds = 8;
  const std::vector<Instruction>& code = input.source.instructions;
  // Such a loop may be waiting for another block, so often only its samples are known.
  const auto swaps = [](const Instruction& each) {
    return each.opcode.starts_with("ATOMS.CAS")
               ? std::pair(each.counters.executions, each.counters.samples)
               : std::pair<int64_t, int64_t>();
  };
  const auto swap = std::ranges::max_element(code, {}, swaps);
  if (swap == code.end() || swaps(*swap) == std::pair<int64_t, int64_t>()) {
    return std::nullopt;
  }
  const auto last = std::find_if(swap, code.end(), [&](const Instruction& each) {
    return branch_target(each).value_or(INT64_MAX) <= swap->pc_offset;
  });
  const auto first = code.begin() + (last == code.end() ? 0 : place_of_target(code, *last));
  if (first == code.begin()) {
    return std::nullopt;
  }
  const bool is_counted = swap->counters.executions > 0;
  const double rounds = is_counted ? static_cast<double>(swap->counters.executions) /
                                         std::max<int64_t>(1, std::prev(first)->counters.executions)
                                   : kWarpThreads;
  // Warps at a barrier wait for those that are still in the loop.
  const CodeCounters& total = input.source.total;
  const double share = sum_of(std::span(first, std::next(last)),
                              [](const Instruction& each) { return each.counters.samples; }) /
                       std::max<double>(1, total.samples - total.stalled_on("barrier"));
  if (rounds < kManyRounds || share < (is_counted ? 1 : 2) * kLeadingStall) {
    return std::nullopt;
  }
  return RuleResult{
      speedup_from(share, 1 / std::min(rounds, kWarpThreads), input.dram_busy()),
      is_counted
          ? text("A warp's atomic on shared memory is a loop that takes {} rounds", rounded(rounds))
          : text("An atomic on shared memory is a loop, where warps spend {:.0f}% of their time",
                 100 * share),
      {is_counted ? Evidence{"rounds_per_atomic", rounds, ""}
                  : Evidence{"atomic_loop", 100 * share, "%"}},
      &*swap,
      "Join a warp's values with __shfl_down_sync, and let one of its threads make the atomic.",
      "",
      1,
      "divergence barrier-imbalance"};
}

// Shared memory is the limit, as each value that is loaded from it serves about one multiply-add.
std::optional<RuleResult> shared_rereads(const KernelRuleInput& input) {
  constexpr double kMuchArithmetic = 0.2;
  constexpr double kLittleReuse = 2;  // That of 4 by 4 results a thread.
  const KernelRuleInput::Weight loads = executions_of("LDS");
  const double products = input.total(executions_of("FFMA DFMA HFMA2"));
  const double reuse = products / std::max<int64_t>(1, input.total(loads));
  if (products <= kMuchArithmetic * input.source.total.executions || reuse > kLittleReuse) {
    return std::nullopt;
  }
  const double other_busy = std::max({input.dram_busy(), input.busy("sm__pipe_fma_cycles_active"),
                                      input.busy("sm__pipe_fp64_cycles_active")});
  return RuleResult{
      speedup_from(1, reuse / kLittleReuse, other_busy),
      text("Shared memory is {:.0f}% busy, and a load from it feeds only {:.2g} multiply-adds",
           100 * input.memory_busy(), reuse),
      {{"multiply_adds_per_shared_load", reuse, ""}, {"memory", 100 * input.memory_busy(), "%"}},
      input.heaviest(loads),
      "Let each thread compute a small tile of results, such as 4 by 4, so that a loaded "
      "value is used many times from a register."};
}

// The compiler cannot tell that a result is none of the inputs, so it stores each partial sum.
std::optional<RuleResult> sums_in_memory(const KernelRuleInput& input) {
  constexpr double kManyStores = 8;
  const auto stored = [](const Instruction& each) {
    return is_one_of(each, "STG ST") ? each.counters.sectors : 0;
  };
  const double results = input.number("derived__footprint_bytes_written");
  const double stores = input.total(bytes_of("STG ST")) / std::max(1.0, results);
  // A word that many warps store to is a flag, which no local variable can stand in for.
  const bool are_shared = results <= input.number("launch__thread_count") / kWarpThreads;
  if (are_shared || stores < kManyStores || input.stalled("memory") < kLeadingStall) {
    return std::nullopt;
  }
  // A store that moves on in its loop belongs to a kernel that sweeps its data again and again.
  const std::vector<Instruction>& code = input.source.instructions;
  if (loop_strides(code)[std::ranges::max_element(code, {}, stored) - code.begin()] != 0) {
    return std::nullopt;
  }
  // L1 passes every store on to L2, and keeps most loads to itself.
  const double l1_left = 1 - input.total(stored) / std::max<double>(1, input.source.total.sectors);
  const double other_busy = std::max({input.dram_busy(), input.issue_busy(),
                                      l1_left * input.busy("l1tex__data_pipe_lsu_wavefronts")});
  return RuleResult{speedup_from(traffic_share(input), 1 / stores, other_busy),
                    text("Each result is stored {} times", rounded(stores)),
                    {{"stores_per_result", stores, ""}},
                    input.heaviest(stored),
                    "Keep the sum in a local variable, and store it once, after the loop."};
}

}  // namespace

std::optional<RuleResult> bank_conflicts(const KernelRuleInput& input) {
  const auto excess_of = [](const Instruction& instruction) {
    return instruction.counters.excess_wavefronts - excess_atomic_wavefronts(instruction);
  };
  // The hardware's count includes other waits for a bank, so it only stands in.
  const bool is_exact = input.source.total.executions > 0;
  const double excess = is_exact
                            ? input.total(excess_of)
                            : input.number(
                                  "sum(l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum, "
                                  "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum)");
  const double wavefronts = is_exact
                                ? input.source.total.wavefronts
                                : input.number("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum");
  constexpr double kLeastExcess = 0.2;
  if (excess <= kLeastExcess * wavefronts || excess >= wavefronts) {
    return std::nullopt;
  }
  const double factor = wavefronts / (wavefronts - excess);
  return with_room(input.issue_busy(),
                   {shared_speedup(input, excess),
                    text("Shared memory takes {} times the ideal number of turns", rounded(factor)),
                    {{"wavefronts", wavefronts, "wavefront"},
                     {"ideal_wavefronts", wavefronts - excess, "wavefront"}},
                    input.heaviest(excess_of)});
}

std::optional<RuleResult> uncoalesced_access(const KernelRuleInput& input) {
  return input.source.total.executions > 0 ? excess_sectors(input, false)
                                           : excess_sectors_in_all(input);
}

std::optional<RuleResult> misaligned_access(const KernelRuleInput& input) {
  return excess_sectors(input, true);
}

std::optional<RuleResult> narrow_access(const KernelRuleInput& input) {
  const KernelRuleInput::Weight accesses = executions_of("LDG STG");
  const double count = input.total(accesses);
  const double bytes =
      input.total([&](const Instruction& each) { return accesses(each) * access_bytes(each); });
  constexpr double kNarrowBytes = 2.5;
  constexpr double kWideEnoughBytes = 4;
  const double waiting = input.stalled("memory");
  if (count == 0 || bytes / count > kNarrowBytes || waiting < kLeadingStall ||
      !input.verdict.memory_percent || input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  const double width = bytes / count;
  return RuleResult{speedup_from(1, width / kWideEnoughBytes, input.dram_busy()),
                    text("A thread moves {:.2g} B an instruction, and DRAM reaches {:.0f}% of peak",
                         width, 100 * input.dram_busy()),
                    {{"bytes_per_access", width, "byte"}, {"dram", 100 * input.dram_busy(), "%"}},
                    input.heaviest([&](const Instruction& each) {
                      return access_bytes(each) < kWideEnoughBytes ? accesses(each) : 0;
                    })};
}

std::optional<RuleResult> local_memory(const KernelRuleInput& input) {
  const double local = input.number(kLocalSectors);
  const double all = local + input.number(kGlobalSectors) +
                     input.number("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum");
  constexpr double kLeastShare = 0.2;
  if (local <= kLeastShare * all) {
    return std::nullopt;
  }
  const double share = local / all;
  const double issue_left = input.issue_busy() * (1 - input.share_of(executions_of("LDL STL")));
  const double other_busy = std::max(issue_left, input.dram_busy() * (1 - share));
  return with_room(
      issue_left,
      {speedup_from(std::max(share_held_by(input.memory_busy()), input.stalled("memory")),
                    1 - share, other_busy),
       text("{:.0f}% of the L1 traffic is local memory, of which a thread has {} bytes",
            100 * share, input.kernel.local_bytes_per_thread),
       {{"local_traffic", 100 * share, "%"},
        {"local_bytes_per_thread", input.kernel.local_bytes_per_thread, "byte"}},
       input.heaviest(executions_of("LDL STL"))});
}

std::optional<RuleResult> dependent_loads(const KernelRuleInput& input) {
  const std::vector<Instruction>& code = input.source.instructions;
  if (!input.is_latency_bound() || input.source.total.samples == 0) {
    return std::nullopt;
  }
  const std::vector<const Instruction*> awaited = awaited_dependent_loads(code);
  std::map<const Instruction*, int64_t> waits;
  for (size_t i = 0; i < code.size(); ++i) {
    waits[awaited[i]] += code[i].counters.stalled_on("long_scoreboard");
  }
  const auto wait_for = [&](const Instruction& load) { return waits[&load]; };
  const double share = static_cast<double>(input.total(wait_for)) / input.source.total.samples;
  if (share < kLeadingStall) {
    return std::nullopt;
  }
  // The waits of chains that are in flight together overlap. A thread has registers for a few.
  constexpr double kFewestChains = 2;
  constexpr double kMostChains = 4;
  const double chains = std::clamp(std::floor(1 / std::max(input.busiest(), 1 / kMostChains)),
                                   kFewestChains, kMostChains);
  return RuleResult{
      speedup_from(share, 1 / chains, input.busiest()),
      text("Warps spend {:.0f}% of their time on loads whose address was itself loaded",
           100 * share),
      {{"dependent_load_stalls", 100 * share, "%"}, {"memory", 100 * input.memory_busy(), "%"}},
      input.heaviest(wait_for),
      text("Follow {0:.0f} independent chains in each thread, run {0:.0f} times the threads, or "
           "store the data so that addresses can be computed.",
           chains),
      "",
      1,
      // More threads are part of that advice, but idle SMs are a larger fault.
      input.leaves_sms_idle() ? "" : "small-grid"};
}

std::optional<RuleResult> poor_locality(const KernelRuleInput& input) {
  if (auto stored = sums_in_memory(input)) {
    return stored;
  }
  if (100 * input.memory_busy() < kHighUsePercent || input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  if (!input.verdict.memory_parts.empty() && input.verdict.memory_parts[0].unit == "shared") {
    return shared_rereads(input);
  }
  if (!input.kernel.compute(kDramReadBytes)) {
    return std::nullopt;
  }
  const double loaded =
      kSectorBytes * input.number("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum");
  const double fetched = input.number(kDramReadBytes);
  const Instruction* culprit = input.heaviest([](const Instruction& instruction) {
    return is_one_of(instruction, "LDG LD") ? instruction.counters.sectors : 0;
  });
  // No more distinct data can be read than comes from DRAM or already lies in L2.
  const double rereads = loaded / (fetched + input.kernel.l2_bytes + 1);
  constexpr double kManyRereads = 4;
  if (rereads >= kManyRereads && input.kernel.l2_bytes > 0) {
    return RuleResult{speedup_from(1, 1 / rereads, std::max(input.dram_busy(), input.issue_busy())),
                      text("Each byte is loaded through the caches at least {:.0f} times", rereads),
                      {{"loads_per_byte", rereads, ""}, {"memory", 100 * input.memory_busy(), "%"}},
                      culprit};
  }
  const double wanted = kSectorBytes * input.number("lts__t_sectors_srcunit_tex_op_read.sum");
  const double written = kSectorBytes * input.number("lts__t_sectors_srcunit_tex_op_write.sum");
  constexpr double kOverfetch = 1.6;
  if (wanted == 0 || fetched < kOverfetch * (wanted + written)) {
    return std::nullopt;
  }
  return RuleResult{
      speedup_from(share_held_by(input.dram_busy()), (wanted + written) / (fetched + written),
                   input.sm_busy()),
      text("DRAM reads {} times the bytes that the SMs ask for", rounded(fetched / wanted)),
      {{"dram_read", fetched, "byte"}, {"requested", wanted, "byte"}},
      culprit};
}

std::optional<RuleResult> atomic_contention(const KernelRuleInput& input) {
  const double hottest = input.hottest_atomics();
  const double average = input.busy("lts__d_atomic_input_cycles_active");
  constexpr double kBusySlice = 0.2;
  constexpr double kUneven = 4;
  if (hottest >= kBusySlice && hottest >= kUneven * average) {
    // A grid that leaves SMs idle waits for memory whatever its atomics do.
    const double waiting = input.leaves_sms_idle() ? 0 : input.stalled("memory");
    return RuleResult{
        speedup_with_own_sums(input, share_held_by(std::max(hottest, waiting))),
        text("One L2 slice spends {:.0f}% of its time on atomics, and the average one {:.1f}%",
             100 * hottest, 100 * average),
        {{"busiest_slice", 100 * hottest, "%"}, {"average_slice", 100 * average, "%"}},
        input.heaviest(executions_of(kGlobalAtomics))};
  }
  if (auto retried = retried_atomics(input)) {
    return retried;
  }
  const double excess = input.total(excess_atomic_wavefronts);
  if (excess <= 0) {
    return std::nullopt;
  }
  const double turns = 1 + excess / std::max<int64_t>(1, input.total(executions_of("ATOMS")));
  return RuleResult{shared_speedup(input, excess),
                    text("A warp's atomic on shared memory takes {} turns", rounded(turns)),
                    {{"wavefronts_per_atomic", turns, ""}},
                    input.heaviest(excess_atomic_wavefronts)};
}

}  // namespace warpglass
