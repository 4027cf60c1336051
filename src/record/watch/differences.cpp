#include "record/watch/differences.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/units.hpp"

namespace warpglass {
namespace {

// A cause is named if it has this share of the time that was lost.
constexpr double kTellingShare = 0.25;
constexpr size_t kNamedKernels = 3;
// A step's count differs if it is off by both of these.
constexpr double kLeastCountChange = 0.9;
constexpr double kLeastCountShare = 0.1;

// `sum` is over the whole stretch.
double per_step(const Pace& stretch, int64_t sum) {
  return static_cast<double>(sum) * stretch.step_ns /
         static_cast<double>(std::max<int64_t>(stretch.usage.length_ns, 1));
}

bool differs(double count, double usual) {
  return std::abs(count - usual) >= std::max(kLeastCountChange, kLeastCountShare * usual);
}

std::string counts_text(double count, double usual) {
  return text("{} against {}", format_count(std::llround(count)),
              format_count(std::llround(usual)));
}

// Items with their weights, of which it lists the heaviest.
using Ranked = std::vector<std::pair<double, std::string>>;

std::string sentence_of(std::string_view opening, Ranked items, size_t most) {
  std::ranges::sort(items, std::greater());
  std::string sentence;
  for (size_t index = 0; index < std::min(items.size(), most); ++index) {
    sentence += (index == 0 ? text(" {} ", opening) : ", ") + items[index].second;
  }
  if (items.size() > most) {
    sentence += text(", and {} more", items.size() - most);
  }
  return items.empty() ? "" : sentence + '.';
}

std::string host_time(const Pace& usual, const Pace& now) {
  constexpr std::pair<int64_t CallTotals::*, const char*> kParts[] = {
      {&CallTotals::wait_ns, "waiting for the GPU"},
      {&CallTotals::copy_ns, "in copies, which may wait for the GPU"},
      {&CallTotals::launch_ns, "in launches"},
      {&CallTotals::other_call_ns, "in other calls, such as allocations"}};
  const double lost_ns = now.step_ns - usual.step_ns;
  Ranked parts;
  const auto add = [&](double more_ns, const char* where) {
    if (more_ns >= kTellingShare * lost_ns) {
      parts.emplace_back(more_ns, text("{} more {}", format_duration(more_ns), where));
    }
  };
  double outside_ns = lost_ns;
  for (const auto& [sum, where] : kParts) {
    const double more_ns =
        per_step(now, now.usage.calls.*sum) - per_step(usual, usual.usage.calls.*sum);
    outside_ns -= more_ns;
    add(more_ns, where);
  }
  add(outside_ns, "outside CUDA calls");
  return sentence_of("The host spent", parts, parts.size());
}

const KernelUsage& kernel_in(const Pace& stretch, TextId work) {
  static const KernelUsage kUnused;
  const auto found = stretch.usage.kernels.find(work);
  return found != stretch.usage.kernels.end() ? found->second : kUnused;
}

std::string other_counts(const Pace& usual, const Pace& now, const Texts& texts) {
  Ranked counts;
  const auto add = [&](std::string_view name, int64_t count_now, int64_t usual_count) {
    const double count = per_step(now, count_now);
    const double before = per_step(usual, usual_count);
    if (differs(count, before)) {
      counts.emplace_back(std::abs(count - before),
                          text("{} {}", name, counts_text(count, before)));
    }
  };
  Usage both = usual.usage;
  both.add(now.usage);
  for (const auto& [work, sum] : both.kernels) {
    add(texts.name(work), kernel_in(now, work).launches, kernel_in(usual, work).launches);
  }
  add("copies", now.usage.calls.copies, usual.usage.calls.copies);
  add("waits", now.usage.calls.waits, usual.usage.calls.waits);
  return sentence_of("Counts in a step:", counts, kNamedKernels);
}

std::string slower_kernels(const Pace& usual, const Pace& now, const Texts& texts) {
  Ranked kernels;
  double more_in_all_ns = 0;
  for (const auto& [work, kernel] : now.usage.kernels) {
    const auto mean_ns = kernel.gpu.mean_ns();
    const auto usual_ns = kernel_in(usual, work).gpu.mean_ns();
    if (!mean_ns || !usual_ns) {
      continue;
    }
    // One reading says nothing of the step's other launches.
    const bool is_one_step = now.step_ns >= static_cast<double>(now.usage.length_ns);
    const double more_ns =
        (*mean_ns - *usual_ns) * per_step(now, is_one_step ? kernel.gpu.timed() : kernel.launches);
    more_in_all_ns += more_ns;
    if (more_ns >= kLeastCountShare * (now.step_ns - usual.step_ns)) {
      kernels.emplace_back(more_ns, text("{} {} against {}", texts.name(work),
                                         format_duration(*mean_ns), format_duration(*usual_ns)));
    }
  }
  if (more_in_all_ns < kTellingShare * (now.step_ns - usual.step_ns)) {
    return "";
  }
  return kernels.empty()
             ? text(" Many kernels took longer, by {} together.", format_duration(more_in_all_ns))
             : sentence_of("Kernels took longer:", kernels, kNamedKernels);
}

}  // namespace

std::string describe_differences(const Pace& usual, const Pace& now, const Texts& texts) {
  return host_time(usual, now) + slower_kernels(usual, now, texts) +
         other_counts(usual, now, texts);
}

std::string describe_longest_delay(CallRange calls, int64_t end_ns, int64_t lost_ns,
                                   const Texts& texts) {
  struct Delay {
    int64_t ns = 0;
    TextId call = 0;  // 0 between calls.
    TextId after = 0;
  } longest;
  TextId last_work = 0;
  int64_t last_end_ns = calls.empty() ? end_ns : calls.front().start_ns;
  const auto consider = [&](int64_t ns, TextId call) {
    longest = ns > longest.ns ? Delay{ns, call, last_work} : longest;
  };
  for (const DriverCall& call : calls) {
    if (call.duration_ns() > 0) {
      consider(call.start_ns - std::exchange(last_end_ns, call.end_ns), 0);
      consider(call.duration_ns(), call.name);
    }
    last_work = call.work != 0 ? call.work : last_work;
  }
  consider(end_ns - last_end_ns, 0);
  if (static_cast<double>(longest.ns) < kTellingShare * static_cast<double>(lost_ns)) {
    return "";
  }
  return text(" The longest delay was {} {}{}.", format_duration(static_cast<double>(longest.ns)),
              longest.call != 0 ? "in " + texts.name(longest.call) : "between calls",
              longest.after != 0 ? ", after the launch of " + texts.name(longest.after) : "");
}

}  // namespace warpglass
