// The rules about how a kernel divides its work. Their fix is a new kernel, which mends many
// smaller faults at once. So its time is worked out from the floor, and not from today's time.
#include <algorithm>
#include <cmath>

#include "analysis/kernel/rules/loop_strides.hpp"
#include "analysis/kernel/rules/rule_input.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/units.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {
namespace {

constexpr std::string_view kGlobalAccesses = "LDG LD LDGSTS STG ST";

// A square of results for each block, and the share of its floor that a plain kernel then reaches.
struct Tile {
  int side;
  int thread_side;
  int warps;
  double efficiency;
  double tensor_efficiency;
};
constexpr Tile kTiles[] = {{128, 8, 8, 0.68, 0.78}, {64, 4, 4, 0.46, 0.5}};
// A tile that is more than this share of the best one's side gains too little from growing.
constexpr double kSmallSide = 0.7;

// A wide store holds several results. Their type shows in how they are summed or converted.
double stored_results(const KernelRuleInput& input) {
  const bool has_halves = input.total([](const Instruction& each) {
    const bool sums_halves = is_one_of(each, "HMMA HGMMA") && each.opcode.ends_with(".F16");
    return sums_halves || is_one_of(each, "F2FP") ? each.counters.executions : 0;
  }) > 0;
  const int result_bytes = has_halves ? 2 : input.total(executions_of("DFMA DMMA")) > 0 ? 8 : 4;
  return input.total([&](const Instruction& each) {
    return bytes_of("STG ST")(each) / std::min(result_bytes, access_bytes(each));
  });
}

// The largest that leaves a block for most SMs, or null.
const Tile* tile_for(const KernelRuleInput& input) {
  const double results = stored_results(input);
  const auto fills_gpu = [&](const Tile& tile) {
    return results / tile.side / tile.side >= kMostSms * input.kernel.sm_count;
  };
  const Tile* found = std::ranges::find_if(kTiles, fills_gpu);
  return found != std::end(kTiles) ? found : nullptr;
}

RuleResult with_larger_tiles(const KernelRuleInput& input, const Tile& tile, RuleResult result) {
  result.triton_advice = text(
      "Give each program {0} by {0} results and 32 or 64 steps of the sum at a time, with tl.dot, "
      "num_warps={1} and num_stages=3. triton.autotune can try the sizes around those.",
      tile.side, tile.warps);
  // These follow from Triton's block sizes, and its user has no other hold on them.
  result.explains = input.maker == Maker::kTriton
                        ? "bank-conflicts uncoalesced-access misaligned-access barrier-imbalance"
                        : "";
  return result;
}

double operand_bytes(const TensorProduct& product) {
  return product.counter == "fp64"                              ? 8
         : product.counter.starts_with("tf32")                  ? 4
         : product.counter.find("16") != std::string_view::npos ? 2
                                                                : 1;
}

// In a square tile, each value that a block loads feeds half as many multiply-adds as its side.
std::optional<RuleResult> small_block_tiles(const KernelRuleInput& input, const Tile& tile,
                                            const Instruction& product) {
  constexpr double kRareShare = 0.5;
  const double multiply_adds = input.total([](const Instruction& each) {
    return mnemonic_of(each).ends_with("MMA")
               ? std::llround(tensor_product(each).flops / 2) * each.counters.executions
               : 0;
  });
  const double values =
      input.total(bytes_of(kGlobalLoads)) / operand_bytes(tensor_product(product));
  const double executed = multiply_adds / std::max(1.0, values);
  // In a tile too small for its warps, several of them compute the same results. Attention, which
  // has exponentials, uses a value for more than its own results.
  const double side = std::sqrt(stored_results(input) / static_cast<double>(input.kernel.blocks()));
  const double reuse = input.total(executions_of("MUFU")) >
                               kRareShare * input.total(executions_of(mnemonic_of(product)))
                           ? executed
                           : std::min(executed, side / 2);
  if (reuse == 0 || 2 * reuse > kSmallSide * tile.side || input.has_bulk_copies()) {
    return std::nullopt;
  }
  const double floor_left = std::max(reuse / executed, input.floor->memory_ns / input.floor->ns);
  return with_larger_tiles(
      input, tile,
      {speedup_near_floor(input, tile.tensor_efficiency, floor_left),
       text(
           "A value from global memory feeds only {0:.0f} multiply-adds, as in tiles of {1:.0f} by "
           "{1:.0f}",
           reuse, 2 * reuse),
       {{"multiply_adds_per_value", reuse, ""}},
       input.heaviest(bytes_of(kGlobalLoads)),
       text("Call cuBLAS or CUTLASS, or give each block {0} by {0} results, from operands that it "
            "copies to shared memory a few steps ahead.",
            tile.side),
       "",
       std::min(1.0, floor_left)});
}

// Likewise for the square of results that a thread keeps in registers.
std::optional<RuleResult> small_thread_tiles(const KernelRuleInput& input, const Tile& tile) {
  constexpr double kMuchArithmetic = 0.1;
  // With a shorter sum for each result, as in a stencil or a sparse product, moving the data takes
  // about as long as the arithmetic. A kernel whose data lies in L2 does not show that in its
  // floor.
  constexpr double kLeastTerms = 64;
  const KernelRuleInput::Weight products = executions_of("FFMA DFMA HFMA2");
  const int value_bytes = 2 * input.total(executions_of("DFMA")) > input.total(products) ? 8 : 4;
  const auto values = [&](const Instruction& each) {
    return executions_of("LDG LD LDS")(each) * std::max(1, access_bytes(each) / value_bytes);
  };
  const double reuse = input.total(products) / std::max<double>(1, input.total(values));
  // A sum that is kept in memory is stored once for each term.
  const double results = std::min(
      stored_results(input),
      input.kernel.value("derived__footprint_bytes_written").value_or(INFINITY) / value_bytes);
  // Finding the operands may take most of the instructions.
  const double others = 1 - kInstructionsAnAccess * input.share_of(executions_of("LDG LD LDS"));
  if (input.share_of(products) <= kMuchArithmetic * std::max(0.0, others) ||
      2 * reuse > kSmallSide * tile.thread_side ||
      kWarpThreads * input.total(products) < kLeastTerms * results) {
    return std::nullopt;
  }
  const bool is_staged = input.total(executions_of("LDS")) > input.total(executions_of("LDG LD"));
  // A factor that each term has, as alpha in alpha * a * b, is then applied once to the sum.
  const double multiply_adds = input.total(products);
  const double factors = std::min<double>(multiply_adds, input.total(executions_of("FMUL DMUL")));
  const double floor_left = std::max(2 * multiply_adds / (2 * multiply_adds + factors),
                                     input.floor->memory_ns / input.floor->ns);
  return with_larger_tiles(
      input, tile,
      {speedup_near_floor(input, tile.efficiency, floor_left),
       text("A value that a thread loads from {} memory feeds only {:.2g} multiply-adds",
            is_staged ? "shared" : "global", reuse),
       {{"multiply_adds_per_value", reuse, ""}},
       input.heaviest(values),
       text("{0} each thread {1} by {1} results in registers, and each block {2} by {2}.",
            is_staged ? "Give" : "Stage the operands in shared memory. Give", tile.thread_side,
            tile.side),
       "",
       floor_left});
}

// Each thread of the warp has a sector to itself.
bool is_far_apart(const Instruction& load) {
  constexpr double kNearlyAll = 0.9;
  const CodeCounters& counts = load.counters;
  return counts.excess_sectors > 0 &&
         counts.sectors >= kNearlyAll * counts.predicated_on_thread_executions;
}

// Without the footprint, a gather cannot be told from a walk along a row.
std::optional<double> distinct_bytes_read(const KernelRuleInput& input) {
  if (const auto footprint = input.kernel.value("derived__footprint_bytes_read")) {
    return footprint;
  }
  const auto awaited = awaited_dependent_loads(input.source.instructions);
  return std::ranges::count(awaited, nullptr) == std::ssize(awaited)
             ? input.kernel.compute(kDramReadBytes)
             : std::nullopt;
}

// The bytes of global memory that each loop reads, without those of the loops inside it.
std::vector<double> bytes_by_loop(const std::vector<Instruction>& code) {
  std::vector<double> loops;
  std::vector<const Instruction*> loads;  // Those of no loop so far.
  for (const Instruction& instruction : code) {
    if (is_one_of(instruction, kGlobalLoads)) {
      loads.push_back(&instruction);
    } else if (const auto target = branch_target(instruction); target && !loads.empty()) {
      const auto body = std::ranges::lower_bound(loads, *target, {}, &Instruction::pc_offset);
      loops.push_back(sum_of(std::span(body, loads.end()), [](const Instruction* load) {
        return static_cast<double>(bytes_of(kGlobalLoads)(*load));
      }));
      loads.erase(body, loads.end());
    }
  }
  return loops;
}

// The share of the time that it takes to issue what another mapping of threads to data keeps.
double busy_beside_accesses(const KernelRuleInput& input) {
  const double accesses = input.share_of(executions_of(kGlobalAccesses));
  return input.issue_busy() * std::max(0.0, 1 - kInstructionsAnAccess * accesses);
}

// The bytes that a thread's loops move by short steps, along rows, and by long ones, down columns.
struct Walks {
  double along = 0;
  double down = 0;
};

Walks walks_of(const KernelRuleInput& input) {
  // A turn of an unrolled loop covers no more of a row than this.
  constexpr int64_t kLongestRowStep = 512;
  const std::vector<Instruction>& code = input.source.instructions;
  const std::vector<int64_t> strides = loop_strides(code);
  Walks walks;
  for (size_t at = 0; at < code.size(); ++at) {
    // What a whole warp reads from one address is a small table, wherever it lies.
    if (strides[at] != 0 && code[at].counters.sectors > code[at].counters.executions) {
      (std::abs(strides[at]) <= kLongestRowStep ? walks.along : walks.down) +=
          static_cast<double>(bytes_of(kGlobalAccesses)(code[at]));
    }
  }
  return walks;
}

// Each thread loads a few values, and a block joins them: into a few, or over a tree of barriers.
bool reduces_in_blocks(const KernelRuleInput& input) {
  constexpr double kMostResults = 1.0 / 16;
  constexpr double kTreeBarriers = 4;
  // A scan of 1,024 values has this many. With more, the block iterates on its data.
  constexpr double kMostBarriers = 22;
  // What a warp takes to find its value and for each round. With more, it has other work to do.
  constexpr double kMostOwnInstructions = 128;
  constexpr double kMostRoundInstructions = 24;
  const double warps = input.number("launch__thread_count") / kWarpThreads;
  const double barriers = input.total(executions_of("BAR"));
  const bool has_few_results = input.total(bytes_of("STG ST ATOMG REDG RED")) <=
                               kMostResults * input.total(bytes_of(kGlobalLoads));
  const bool only_joins = input.source.total.executions <=
                          kMostOwnInstructions * warps + kMostRoundInstructions * barriers;
  return barriers > 0 && input.total(executions_of(kGlobalLoads)) > 0 && only_joins &&
         has_short_threads(input) && (has_few_results || barriers >= kTreeBarriers * warps) &&
         barriers <= kMostBarriers * warps;
}

// More reads of the same bytes are a matmul's, or a table's.
constexpr double kMostPasses = 6;
// Of its floor, a kernel that reduces rows reaches less than one that only streams.
constexpr double kRowEfficiency = 0.94;
constexpr int64_t kBlockThreads = 256;

}  // namespace

std::optional<RuleResult> small_tiles(const KernelRuleInput& input) {
  // Tiles help only where the work has far more arithmetic than data, and operands to fill one.
  const Tile* tile = tile_for(input);
  const double operands = input.kernel.value("derived__footprint_bytes_read")
                              .value_or(input.total(bytes_of(kGlobalLoads)));
  if (tile == nullptr || input.floor->compute_ns <= input.floor->memory_ns ||
      operands < 2.0 * sizeof(float) * tile->side * tile->side) {
    return std::nullopt;
  }
  const auto& code = input.source.instructions;
  const auto product = std::ranges::find_if(code, [](const Instruction& each) {
    return mnemonic_of(each).ends_with("MMA") && each.counters.executions > 0;
  });
  return product != code.end() ? small_block_tiles(input, *tile, *product)
                               : small_thread_tiles(input, *tile);
}

std::optional<RuleResult> thread_per_row(const KernelRuleInput& input) {
  // A shorter one is a structure, or has too little work for each thread of a warp.
  constexpr double kLeastRowBytes = 8 * kWarpThreads;
  // A walk soon uses the rest of each sector, so DRAM moves little more than is asked for.
  constexpr double kMostOverfetch = 4;
  constexpr double kLongRowBytes = 4096;
  const auto walks = [](const Instruction& each) {
    return is_far_apart(each) ? bytes_of(kGlobalLoads)(each) : 0;
  };
  const double walked = input.total(walks);
  const double distinct = distinct_bytes_read(input).value_or(0);
  const double threads = input.number("launch__thread_count");
  const double row_bytes = std::min(walked, distinct) / std::max(1.0, threads);
  const bool is_product =
      walked > kMostPasses * distinct && input.floor->compute_ns > input.floor->memory_ns;
  if (row_bytes < kLeastRowBytes || is_product || 2 * walked < distinct ||
      input.number(kDramReadBytes) > kMostOverfetch * walked) {
    return std::nullopt;
  }
  constexpr double kFairShare = 0.25;
  const auto [along, down] = walks_of(input);
  // Its threads share a column already, and need only swap their indices.
  if (along < kFairShare * down) {
    return std::nullopt;
  }
  RuleResult result{
      std::min(speedup_near_floor(input, kRowEfficiency),
               speedup_from(1, 0, busy_beside_accesses(input))),
      text("Each of {} threads walks along its own {}, so a warp's loads lie far apart",
           format_count(std::llround(threads)), format_bytes(row_bytes)),
      {{"threads", threads, "thread"}, {"bytes_per_thread", row_bytes, "byte"}},
      input.heaviest(walks),
      text("Give each row to {}, whose threads read neighbouring elements and join any sums with "
           "__shfl_xor_sync. If each step needs the one before, store the data transposed.",
           row_bytes >= kLongRowBytes ? text("a block of {} threads", kBlockThreads) : "a warp"),
      "Give each program one row or a few, load along the row with tl.arange, and reduce over that "
      "axis."};
  // As in a transposed copy. Sharing a walk among a warp would only scatter the other accesses.
  if (std::min(along, down) > kFairShare * (along + down)) {
    result.detail += ". It also walks down columns, so no other order of threads is enough";
    result.advice =
        "Give each block tiles of 32 by 32 elements. Read them along rows into shared memory that "
        "is padded to 33 columns, and write them along rows too.";
    result.triton_advice =
        "Give each program a tile of 64 by 64 elements, with tl.arange along both axes.";
  }
  return result;
}

std::optional<RuleResult> repeated_passes(const KernelRuleInput& input) {
  // One pass may read an input, and another what the first wrote.
  constexpr double kPassShare = 0.4;
  constexpr double kLeastRereads = 1.4;
  // What a block's registers or shared memory hold, with room for a second block.
  constexpr double kMostHeldBytes = 96 << 10;
  const double distinct = input.number("derived__footprint_bytes_read");
  const double written = input.number("derived__footprint_bytes_written");
  std::vector<double> passes = bytes_by_loop(input.source.instructions);
  std::erase_if(passes, [&](double bytes) {
    return bytes < kPassShare * distinct || bytes > kMostPasses * distinct;
  });
  // A loop that also reads a small table again and again is still one pass.
  const double read = sum_of(passes, [&](double bytes) { return std::min(bytes, distinct); });
  if (distinct == 0 || read < kLeastRereads * distinct || input.stalled("memory") < kLeadingStall) {
    return std::nullopt;
  }
  const double block_bytes = distinct / static_cast<double>(input.kernel.blocks());
  const bool fits = block_bytes <= kMostHeldBytes;
  // What does not fit is read once to sum it up, and once more if each element has a result.
  const double left = !fits && 2 * written >= distinct ? 2 * distinct : distinct;
  const double traffic_gain = (read + written) / (left + written);
  const double efficiency = kStreamEfficiency * (distinct + written) / (left + written);
  constexpr const char* kOnline =
      "A block's data is too large to keep. Gather all sums in one pass, as an online softmax or "
      "Welford's variance does.";
  return RuleResult{
      std::min(traffic_gain, speedup_near_floor(input, efficiency)),
      text("{} loops each read the same {} of a block again", passes.size(),
           format_bytes(block_bytes)),
      {{"passes", std::ssize(passes), ""}, {"bytes_per_block", block_bytes, "byte"}},
      input.heaviest(bytes_of(kGlobalLoads)),
      fits ? text("Load it once, and keep it in registers ({} a thread) or in shared memory.",
                  format_bytes(block_bytes / input.kernel.block_threads()))
           : kOnline,
      fits ? "Load the whole row once, with a block size of triton.next_power_of_2 of its length, "
             "and drop the loops."
           : kOnline};
}

std::optional<RuleResult> tiny_blocks(const KernelRuleInput& input) {
  // An SM starts about ten blocks a microsecond, and needs some 20 kB in that time.
  constexpr double kFewBytes = 1600;
  // A block that lives longer is held up by something else than its start and one load.
  constexpr double kShortLifeNs = 5000;
  constexpr int kBlockElements = 1024;
  // Threads beyond a block's elements ask for the same ones again.
  const double needed =
      input.kernel.compute(kFootprintBytes).value_or(input.total(bytes_of(kGlobalAccesses)));
  const double bytes = (needed + kSectorBytes * input.source.total.excess_sectors) /
                       std::max<double>(1, input.kernel.blocks());
  const bool reduces = reduces_in_blocks(input);
  if (bytes == 0 || (bytes > kFewBytes && !reduces)) {
    return std::nullopt;
  }
  RuleResult result{speedup_near_floor(input, kStreamEfficiency),
                    text("Each of {} blocks moves only {}", format_count(input.kernel.blocks()),
                         format_bytes(bytes)),
                    {{"blocks", input.kernel.blocks(), ""}, {"bytes_per_block", bytes, "byte"}}};
  if (reduces) {
    result.detail += ", so joining its threads' values takes the time";
    result.advice =
        "Let each thread first sum 16 elements or more in a loop. Then join each warp's sums with "
        "__shfl_down_sync, and only the warps' through shared memory.";
    result.triton_advice = "Let each program loop over several blocks, and call tl.sum once.";
    return result;
  }
  const double waves = input.number("launch__waves_per_multiprocessor");
  if (!input.is_latency_bound() || *input.kernel.duration_ns > kShortLifeNs * waves) {
    return std::nullopt;
  }
  // Larger blocks also make fuller warps and fewer requests.
  result.most_speedup = result.speedup;
  result.speedup = std::min(result.speedup, speedup_from(1, 0, busy_with_long_threads(input)));
  result.detail += ", so starting them takes the time";
  result.explains = "barrier-imbalance";  // In so short a life, that wait is for one load.
  result.advice = text("Give each block {} threads, and each thread {} elements or more.",
                       kBlockThreads, kBlockElements / kBlockThreads);
  result.triton_advice =
      text("Raise the block size to {} elements or more, with num_warps=4.", kBlockElements);
  return result;
}

}  // namespace warpglass
