#include <cmath>

#include "base/error.hpp"
#include "nvidia/l2_rates.hpp"
#include "report/estimates/launch_sheet.hpp"
#include "report/kernels/kernel_occupancy.hpp"

namespace warpglass::stepper {
namespace {

constexpr const char* kOfPeak = ".avg.pct_of_peak_sustained_elapsed";
constexpr double kSchedulers = 4;

// Of L2, for each SM: what it moves and looks up in a cycle, and its slices.
constexpr double kL2ReadSectors = kL2Peak.read_bytes / kSectorBytes;
constexpr double kL2WriteSectors = kL2Peak.written_bytes / kSectorBytes;
constexpr double kL2Lines = 0.23;
constexpr double kL2SlicesForSm = 0.6;
// The most of its peak that DRAM attains. What seems to need more came from L2.
constexpr double kMostDramUse = 0.92;
constexpr double kFetchedSectors = 2;  // By DRAM, for one that is asked for.
// Atomics on one address wait for each other's results, which leaves its slice idle between.
constexpr double kTurnCycles = 3;
constexpr const char* kAtomicUse = "lts__d_atomic_input_cycles_active";

double instructions_a_cycle(const PeakRates& rates, Pipe pipe) {
  constexpr double kIntegerLanes = 64;
  constexpr double kNarrowLanes = 16;
  switch (pipe) {
    case Pipe::kFma:
    case Pipe::kFp16:
      return rates.float32 / 2 / kLanes;
    case Pipe::kFp64:
      return rates.float64 / 2 / kLanes;
    case Pipe::kSpecialFunction:
    case Pipe::kLoadStore:
      return kNarrowLanes / kLanes;
    default:
      return kIntegerLanes / kLanes;
  }
}

class UnitUse : public LaunchSheet {
 public:
  explicit UnitUse(LaunchSheet sheet) : LaunchSheet(std::move(sheet)) {
    if (cycles_ > 0 && sms_ > 0 && rates_.float32 > 0 && launch_.dram_bytes_per_second > 0) {
      add_times();
      add_peaks();
      const double memory = add_memory_use();
      const double sm = add_sm_use();
      add_unplaced_atomics();
      add_throughputs(sm, memory);
    } else {
      result_.guesses.clear();
    }
  }

 private:
  void add_times() {
    put("gpc__cycles_elapsed.max", cycles_, "cycle");
    put("gpc__cycles_elapsed.avg.per_second", launch_.clock_hz, "Hz");
    put("sm__cycles_elapsed.avg.per_second", launch_.clock_hz, "Hz");
    const auto blocks = static_cast<double>(kernel_.blocks());
    put("sm__cycles_active.max", cycles_, "cycle");
    put("sm__cycles_active.avg", cycles_ * blocks / sms_ / std::ceil(blocks / sms_), "cycle");
    if (const std::optional<Occupancy> fit = theoretical_occupancy(kernel_);
        fit && fit->blocks > 0) {
      const double waves = std::ceil(blocks / sms_ / fit->blocks);
      result_.warp_cycles = cycles_ / waves * blocks * fit->warps / fit->blocks;
      put("smsp__average_warp_latency_per_inst_issued.ratio", result_.warp_cycles / executions_,
          "cycle", guessed_ > kMostGuessed ? kUnknownCaveat : nullptr);
    }
  }

  void add_peaks() {
    for (const auto& [fma, lanes] : {std::pair("ffma", rates_.float32 / 2),
                                     {"dfma", rates_.float64 / 2},
                                     {"hfma", rates_.float32 / 2}}) {
      put(text("sm__sass_thread_inst_executed_op_{}_pred_on.sum.peak_sustained", fma), lanes * sms_,
          "inst/cycle");
    }
    put(text("dram__bytes{}", kPeakRate), launch_.dram_bytes_per_second, "byte/s");
    put(text("l1tex__data_pipe_lsu_wavefronts{}", kPeakRate), sms_ * launch_.clock_hz,
        "wavefront/s");
  }

  // Notes a unit's share of its peak, and returns it. `uses` says which instructions keep it busy.
  double put_use(const std::string& counter, double busy, const char* stall, const Share& uses) {
    result_.demand = std::max(result_.demand, busy);
    busy = std::min(busy, 1.0);
    shares_of_peak_[counter] = busy;
    if (busy > result_.bottleneck.busy) {
      result_.bottleneck = {busy, stall, std::vector<double>(code_.size())};
      for (Index at = 0; at < code_.size(); ++at) {
        result_.bottleneck.uses[at] = uses(at);
      }
    }
    return busy;
  }

  // `cycles` are those for which an instruction keeps one SM's unit busy.
  double put_sm_use(const std::string& counter, const char* stall, const Share& cycles) {
    return put_use(counter, sum(cycles) / sms_ / cycles_, stall, cycles);
  }

  double add_sm_use() {
    const auto on = [this](Pipe pipe, Pipe sharing = Pipe::kNone) -> Share {
      return [this, pipe, sharing](Index at) {
        const bool is_on =
            code_[at].pipe == pipe || (code_[at].pipe == sharing && sharing != Pipe::kNone);
        return is_on ? tallies_[at].executions / instructions_a_cycle(rates_, pipe) : 0;
      };
    };
    const char* math = "math_pipe_throttle";
    return std::max(
        {put_sm_use("sm__pipe_alu_cycles_active", math, on(Pipe::kAlu)),
         put_sm_use("sm__pipe_fma_cycles_active", math, on(Pipe::kFma, Pipe::kIntegerFma)),
         put_sm_use("sm__pipe_fmaheavy_cycles_active", math, on(Pipe::kIntegerFma)),
         put_sm_use("sm__inst_executed_pipe_fp16", math, on(Pipe::kFp16)),
         put_sm_use("sm__pipe_fp64_cycles_active", math, on(Pipe::kFp64)),
         put_sm_use("sm__pipe_tensor_cycles_active", math,
                    [&](Index at) { return tensor_cycles_[at]; }),
         put_sm_use("sm__inst_executed_pipe_xu", "mio_throttle", on(Pipe::kSpecialFunction)),
         put_sm_use("sm__inst_executed_pipe_lsu", "mio_throttle", on(Pipe::kLoadStore)),
         put_sm_use("sm__issue_active", "not_selected",
                    [&](Index at) { return tallies_[at].executions / kSchedulers; })});
  }

  // Each byte of the footprint is taken to move once, unless L2 cannot hold what is to come back.
  double dram_traffic(const Traffic& distinct, const Traffic& by_blocks) const {
    const bool outgrows_l2 =
        footprint_.read.sector_bytes + footprint_.written.sector_bytes > kernel_.l2_bytes;
    const bool is_scattered = by_blocks.sector_bytes > kFetchedSectors * by_blocks.bytes;
    return outgrows_l2 && is_scattered ? kFetchedSectors * by_blocks.sector_bytes
                                       : distinct.sector_bytes;
  }

  // An array with a loaded index is taken to be no larger than all the others together.
  double unplaced_bytes(Role role) const {
    return std::min(kSectorBytes * sum(in_role(role, &Tally::unplaced_sectors)),
                    footprint_.read.bytes + footprint_.written.bytes);
  }

  double add_dram_use() {
    const std::optional<Occupancy> fit = theoretical_occupancy(kernel_);
    const double stacks = fit ? sms_ * fit->warps * kLanes * kernel_.local_bytes_per_thread : 0;
    const double spilt =
        stacks > kernel_.l2_bytes ? sum(in_role(Role::kStore, &Tally::local_sectors)) : 0;
    const double read = dram_traffic(footprint_.read, footprint_.read_by_blocks);
    const double written =
        dram_traffic(footprint_.written, footprint_.written_by_blocks) + kSectorBytes * spilt;
    const double capacity = launch_.dram_bytes_per_second * seconds_;
    const auto share_from_dram = [&](double bytes) {
      return std::min(1.0, kMostDramUse * capacity / std::max(1.0, bytes));
    };
    const bool is_unknown = !result_.metrics["derived__footprint_bytes_read"].value ||
                            !result_.metrics["derived__footprint_bytes_written"].value;
    const char* caveat = has_hidden_accesses_ ? kHiddenCaveat
                         : is_unknown         ? kUnknownCaveat
                                              : nullptr;
    const double all_read = read + (is_unknown ? unplaced_bytes(Role::kLoad) : 0);
    const double all_written = written + (is_unknown ? unplaced_bytes(Role::kStore) : 0);
    for (const auto& [name, bytes] :
         {std::pair("_read", all_read), {"_write", all_written}, {"", all_read + all_written}}) {
      const double moved = bytes * share_from_dram(all_read + all_written);
      put(text("dram__bytes{}.sum", name), moved, "byte", caveat);
      put(text("dram__bytes{}.sum.per_second", name), moved / seconds_, "byte/s", caveat);
    }
    if (read + written > kernel_.l2_bytes) {
      result_.demand = std::max(result_.demand, (read + written - kernel_.l2_bytes) / capacity);
    }
    const double busy = share_from_dram(read + written) * (read + written) / capacity;
    shares_of_peak_["gpu__dram_throughput"] = busy;
    return put_use("dram__cycles_active", busy, "long_scoreboard", long_waits());
  }

  // Where memory is the limit, warps wait longer wherever they wait for it.
  Share long_waits() const {
    return [this](Index at) {
      return tallies_[at].wait_cycles[static_cast<size_t>(Wait::kLongAccess)] +
             in_role(Role::kStore, &Tally::sectors)(at) + tallies_[at].local_sectors;
    };
  }

  double add_l2_use() {
    // L1 keeps what its block has read, and passes on all that is written.
    const double loaded = sum(in_role(Role::kLoad, &Tally::sectors));
    const double read = std::min(loaded, footprint_.read_by_blocks.sector_bytes / kSectorBytes +
                                             sum(in_role(Role::kLoad, &Tally::unplaced_sectors)));
    const double written =
        sum(field(&Tally::sectors)) - loaded + sum(in_role(Role::kStore, &Tally::local_sectors));
    const double loaded_lines = sum(in_role(Role::kLoad, &Tally::lines));
    const double lines =
        sum(field(&Tally::lines)) - loaded_lines * (1 - read / std::max(1.0, loaded));
    const double sm_cycles = sms_ * cycles_;
    const Share sectors = [&](Index at) {
      return tallies_[at].sectors + tallies_[at].local_sectors;
    };
    const double busy = std::max(
        {put_use("lts__lts2xbar_cycles_active", read / kL2ReadSectors / sm_cycles,
                 "long_scoreboard", long_waits()),
         put_use("lts__xbar2lts_cycles_active", written / kL2WriteSectors / sm_cycles,
                 "lg_throttle", sectors),
         put_use("lts__t_tag_requests", lines / kL2Lines / sm_cycles, "lg_throttle", sectors)});
    return shares_of_peak_["lts__throughput"] = std::max(busy, add_atomic_use());
  }

  // A slice of L2 takes one atomic's turn a cycle, and neighbouring addresses belong to one slice.
  double add_atomic_use() {
    constexpr double kSliceBytes = 512;
    const Share turns = field(&Tally::atomic_turns);
    const Share on_busiest = [&](Index at) {
      const auto sectors = footprint_.sectors.find(at);
      const double used = sectors != footprint_.sectors.end()
                              ? std::ceil(sectors->second * kSectorBytes / kSliceBytes)
                              : slices();
      return turns(at) / std::min(used, slices());
    };
    const double busiest = sum(on_busiest) / cycles_;
    result_.demand = std::max(result_.demand, busiest);
    return put_atomic_use(std::min(1.0, busiest), sum(turns), on_busiest, nullptr);
  }

  double slices() const { return std::ceil(kL2SlicesForSm * sms_); }

  // Returns the share of the average slice.
  double put_atomic_use(double busiest, double turns, const Share& uses, const char* caveat) {
    put(text("{}.max.pct_of_peak_sustained_elapsed", kAtomicUse), 100 * busiest, "%", caveat);
    put_use(kAtomicUse, std::min(1.0, kTurnCycles * busiest), "lg_throttle", uses);
    return shares_of_peak_[kAtomicUse] = std::min(1.0, turns / slices() / cycles_);
  }

  // Where atomics go is not known, but the time can tell. They must crowd on few addresses if that
  // would take so long, and nothing else would: not even a trip to DRAM for each lane.
  void add_unplaced_atomics() {
    constexpr double kMargin = 2;
    // As measured on an H100, for histograms of a few hundred bins.
    constexpr double kCrowdedSliceUse = 0.8;
    const Share lanes = in_role(Role::kAtomic, &Tally::unplaced_lanes);
    const double atomics = sum(lanes);
    // An atomic both reads and writes.
    const double trips = atomics + sum(field(&Tally::unplaced_lanes));
    const double scattered_seconds =
        trips * kFetchedSectors * kSectorBytes / (kMostDramUse * launch_.dram_bytes_per_second);
    if (accounted() < kTimeAccountedFor && !has_unknown_loop() &&
        seconds_ > kMargin * scattered_seconds && kMargin * kTurnCycles * atomics > cycles_) {
      put_atomic_use(std::min(kCrowdedSliceUse, kMargin * atomics / cycles_),
                     atomics + sum(field(&Tally::atomic_turns)), lanes, kUnknownCaveat);
    }
  }

  double add_memory_use() {
    const bool is_shared = 2 * sum(field(&Tally::wavefronts)) > sum(l1_wavefronts());
    const double l1 = put_sm_use("l1tex__data_pipe_lsu_wavefronts",
                                 is_shared ? "mio_throttle" : "lg_throttle", l1_wavefronts());
    shares_of_peak_["l1tex__throughput"] = l1;
    return std::max({l1, add_l2_use(), add_dram_use()});
  }

  bool has_unknown_loop() const {
    return runs_any([&](Index at) {
      return code_[at].role == Role::kBranch && code_[at].target <= at &&
             tallies_[at].unknown == Unknown::kExecutions;
    });
  }

  double accounted() const {
    const double alone = sum([&](Index at) { return tallies_[at].cycles_alone(); });
    return std::max(result_.bottleneck.busy, alone / std::max(1.0, result_.warp_cycles));
  }

  // A loop of unknown length is stepped only briefly. It may hold all the work, unless what was
  // stepped accounts for the measured time.
  bool rests_on_guesses() const {
    constexpr double kMostlyGuessed = 0.5;
    return accounted() < kTimeAccountedFor && (has_unknown_loop() || guessed_ > kMostlyGuessed);
  }

  void add_throughputs(double sm, double memory) {
    shares_of_peak_["sm__throughput"] = sm;
    shares_of_peak_["gpu__compute_memory_throughput"] = memory;
    // What is not seen can only add to these, so a unit that is seen to be busy is so.
    constexpr double kSeenBusy = 0.6;
    const bool is_hidden =
        (has_hidden_accesses_ || has_hidden_products_) && std::max(sm, memory) < kSeenBusy;
    const char* caveat = is_hidden ? kHiddenCaveat : rests_on_guesses() ? kUnknownCaveat : nullptr;
    for (const auto& [counter, busy] : shares_of_peak_) {
      put(counter + kOfPeak, 100 * busy, "%", caveat);
    }
    result_.accounted = accounted();
    if (caveat != nullptr || result_.demand > kMostDemand) {
      result_.guesses.clear();
    }
  }

  std::map<std::string, double> shares_of_peak_;
};

}  // namespace

LaunchSheet with_unit_use(LaunchSheet sheet) { return UnitUse(std::move(sheet)); }

}  // namespace warpglass::stepper
