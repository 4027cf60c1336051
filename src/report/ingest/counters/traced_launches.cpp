// Joins the launches that were described while a timeline was traced to that timeline.
#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/kernel_names.hpp"
#include "base/quantile.hpp"
#include "base/units.hpp"
#include "journal/phase_records.hpp"
#include "report/ingest/counters/collected.hpp"
#include "report/kernels/alike_times.hpp"
#include "report/store/rows.hpp"

namespace warpglass {
namespace {

// In order of time. A journal of `diagnose` is small enough to hold them all.
constexpr const char* kLaunches = R"(
  SELECT p.pid, coalesce(f.mangled_name, f.name), c.grid_x, c.grid_y, c.grid_z,
         c.block_x, c.block_y, c.block_z, coalesce(a.correlation_id, 0), k.duration_ns,
         coalesce(c.registers, 0), coalesce(c.static_shared_bytes, 0),
         coalesce(c.dynamic_shared_bytes, 0)
  FROM stored.kernels k
  JOIN stored.launch_configs c ON c.id = k.config_id
  JOIN stored.kernel_functions f ON f.id = c.function_id
  JOIN stored.streams s ON s.id = k.stream_id
  JOIN stored.processes p ON p.id = s.process_id
  LEFT JOIN stored.api_calls a ON a.id = k.api_call_id
  WHERE k.duration_ns IS NOT NULL ORDER BY k.start_ns)";

using Dimensions = std::array<uint32_t, 3>;
// Registers, and static and dynamic shared memory. An autotuner's variants share name and grid.
using Resources = std::array<uint32_t, 3>;
using Configuration = std::tuple<int64_t, std::string, Dimensions, Dimensions, Resources>;

Resources resources_of(uint32_t registers, uint32_t static_bytes, uint32_t dynamic_bytes) {
  // The timeline gives no kernel fewer, though the driver does.
  constexpr uint32_t kFewestRegisters = 16;
  return {std::max(registers, kFewestRegisters), static_bytes, dynamic_bytes};
}

struct Launch {
  uint32_t correlation;
  double duration_ns;
};

struct Family {
  std::vector<MeasuredLaunch*> traced;
  std::vector<MeasuredLaunch*> measured;
  std::vector<Launch> launches;
};

std::optional<double> own_time(const ArgumentFacts& traced, const std::vector<Launch>& launches) {
  uint32_t place = 0;
  for (const Launch& launch : launches) {
    // The report's ids are CUPTI's, widened.
    if (launch.correlation == traced.correlation && place++ == traced.place) {
      return launch.duration_ns;
    }
  }
  return std::nullopt;
}

struct Description {
  MeasuredLaunch* traced;
  double own_ns;
  int64_t nearest_launches = 0;
};

Description& nearest_to(const Launch& launch, std::vector<Description>& descriptions) {
  return *std::ranges::min_element(descriptions, {}, [&](const Description& each) {
    return time_distance(launch.duration_ns, each.own_ns);
  });
}

// Of several that took about as long, the one with the most launches nearest it stands for all.
std::vector<Description> distinct_of(std::vector<Description> all,
                                     const std::vector<Launch>& launches) {
  for (const Launch& launch : launches) {
    ++nearest_to(launch, all).nearest_launches;
  }
  std::ranges::stable_sort(all, std::greater(), &Description::nearest_launches);
  std::vector<Description> kept;
  for (const Description& each : all) {
    if (std::ranges::none_of(kept, [&](const Description& other) {
          return are_alike_times(each.own_ns, other.own_ns);
        })) {
      kept.push_back(each);
    }
  }
  return kept;
}

// Each launch goes to the described one that took about as long. An only description gets them all,
// since no other shape recurred, and its own launch may have been cold.
void share_out_launches(Family& family) {
  std::vector<Description> described;
  for (MeasuredLaunch* traced : family.traced) {
    if (const std::optional<double> ns = own_time(*traced->traced, family.launches)) {
      described.push_back({traced, *ns});
    }
  }
  if (!described.empty()) {
    std::vector<Description> kept = distinct_of(described, family.launches);
    for (const Launch& launch : family.launches) {
      const Description& nearest = nearest_to(launch, kept);
      if (family.traced.size() == 1 || are_alike_times(launch.duration_ns, nearest.own_ns)) {
        nearest.traced->timed_ns.push_back(launch.duration_ns);
      }
    }
  }
  for (MeasuredLaunch* traced : family.traced) {
    traced->launches = std::ssize(traced->timed_ns);
    traced->is_withdrawn = traced->timed_ns.empty();
    if (!traced->is_withdrawn) {
      traced->timed_ns = {median(traced->timed_ns)};
    }
  }
}

// Counters win. But a launch that was only timed has the better time on the timeline.
void withdraw_doubles(const Family& family) {
  for (MeasuredLaunch* measured : family.measured) {
    for (MeasuredLaunch* traced : family.traced) {
      if (!traced->timed_ns.empty() &&
          (measured->timed_ns.empty() || family.traced.size() == 1 ||
           are_alike_times(traced->timed_ns.front(), median(measured->timed_ns)))) {
        (measured->stages() > 0 ? traced : measured)->is_withdrawn = true;
      }
    }
  }
}

// A measurement that is withdrawn has no metrics left to say why it failed.
void tell_of_failures(const std::map<Configuration, Family>& families, Run& run) {
  std::map<std::string, std::set<std::string>> kernels_by_reason;
  for (const auto& [configuration, family] : families) {
    for (const MeasuredLaunch* measured : family.measured) {
      if (measured->is_withdrawn && (!measured->problem.empty() || measured->was_hindered)) {
        kernels_by_reason[why_incomplete(*measured)].insert(
            short_kernel_name(demangle(measured->mangled_name)));
      }
    }
  }
  for (const auto& [reason, kernels] : kernels_by_reason) {
    // The collector tells of a refusal itself, with the remedy.
    const Value told =
        run.report.database().scalar("SELECT count(*) FROM stored.notices WHERE contains(text, $1)",
                                     {reason.substr(reason.find("because"))});
    if (as_integer(told) == 0) {
      run.tell_user(text(
          "The counters of {} were {}.",
          kernels.size() == 1 ? *kernels.begin() : format_counted(std::ssize(kernels), "kernel"),
          reason));
    }
  }
}

double total_ns(const MeasuredLaunch* traced) {
  return traced->timed_ns.front() * static_cast<double>(traced->launches);
}

// As the collector chooses what to measure. Each costs a disassembly.
void keep_busiest(std::vector<MeasuredLaunch*> traced, double all_ns) {
  std::erase_if(traced, [](const MeasuredLaunch* each) { return each->is_withdrawn; });
  std::ranges::stable_sort(traced, std::greater(), total_ns);
  for (size_t rank = 0; traced.size() > kMostTargets && rank < traced.size(); ++rank) {
    traced[rank]->is_withdrawn =
        rank >= kMostTargets || total_ns(traced[rank]) < kLeastTargetShare * all_ns;
  }
}

}  // namespace

void choose_traced_launches(Collected& collected, Run& run) {
  std::map<Id, int64_t> pids;
  for (const Process& process : run.processes()) {
    pids[process.id] = process.pid;
  }
  std::map<Configuration, Family> families;
  std::vector<MeasuredLaunch*> traced;
  for (MeasuredLaunch& each : collected.measurements) {
    const LaunchShape& shape = each.facts.shape;
    Family& family = families[{
        pids[each.process_id], each.mangled_name, shape.grid, shape.block,
        resources_of(shape.registers, shape.static_shared_bytes, shape.dynamic_shared_bytes)}];
    if (each.traced) {
      family.traced.push_back(traced.emplace_back(&each));
    } else if (!each.is_withdrawn) {
      family.measured.push_back(&each);
    }
  }
  if (traced.empty()) {
    return;
  }
  double all_ns = 0;
  for_each_row(run.report.database(), kLaunches, [&](const Batch& batch, size_t row) {
    const auto at = [&](size_t column) {
      return static_cast<uint32_t>(batch.integer(row, column));
    };
    const Launch launch{at(8), static_cast<double>(batch.integer(row, 9))};
    all_ns += launch.duration_ns;
    const auto family = families.find(
        {batch.integer(row, 0), std::string(batch.text(row, 1)), Dimensions{at(2), at(3), at(4)},
         Dimensions{at(5), at(6), at(7)}, resources_of(at(10), at(11), at(12))});
    if (family != families.end()) {
      family->second.launches.push_back(launch);
    }
  });
  for (auto& [configuration, family] : families) {
    share_out_launches(family);
    withdraw_doubles(family);
  }
  tell_of_failures(families, run);
  keep_busiest(std::move(traced), all_ns);
}

}  // namespace warpglass
