#include "analysis/memory/memory_choice.hpp"

#include <algorithm>

#include "analysis/timeline/report_steps.hpp"
#include "analysis/timeline/selection.hpp"
#include "analysis/timeline/stretches.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

const MemoryUser& choose_user(const std::vector<MemoryUser>& users, const MemoryChoice& choice) {
  if (users.empty()) {
    fail(
        "this report has no allocation of GPU memory. `warpglass diagnose` records them, and so "
        "does torch.profiler with profile_memory=True.");
  }
  const auto found = std::ranges::find_if(users, [&](const MemoryUser& user) {
    return (choice.pid < 0 || user.pid == choice.pid) &&
           (choice.device < 0 || user.device == choice.device);
  });
  if (found == users.end()) {
    fail("no memory was recorded for that process and GPU. Give {}.",
         join(vector_of(users, &MemoryUser::as_options), " or "));
  }
  return *found;
}

HostSteps steps_of(const Report& report, const MemoryUser& user) {
  const std::vector<Steps> loops = find_report_steps(report);
  const auto found = std::ranges::find(loops, user.process_id, &Steps::process_id);
  return found != loops.end() ? host_steps(*found) : HostSteps();
}

ChosenMemory read_whole(const Report& opened, const MemoryChoice& choice) {
  const BoundedReport bounded(opened, {}, BoundedReport::Part::kWidened);
  const Report& report = *bounded;
  std::vector<MemoryUser> users = memory_users(report);
  const MemoryUser user = choose_user(users, choice);
  return {std::move(users), read_memory_use(report, user, steps_of(report, user))};
}

}  // namespace

ChosenMemory read_chosen_memory(const Report& report, const MemoryChoice& choice) {
  const std::optional<ReportPart> part = read_part(report);
  if (!part) {
    ChosenMemory chosen = read_whole(report, choice);
    chosen.account = account_for_memory(report, chosen.use, {0, INT64_MAX});
    return chosen;
  }
  ChosenMemory chosen = read_whole(Report(report.path()), choice);
  HostSteps& steps = chosen.use.steps = steps_of(report, chosen.use.user);
  // The host allocates for a step as it issues it, which may be well before the step runs.
  const bool is_of_steps = part->name.starts_with("step") && !steps.edges_ns.empty();
  chosen.account = account_for_memory(
      report, chosen.use,
      is_of_steps ? Interval{steps.edges_ns.front(), steps.edges_ns.back()} : part->time);
  return chosen;
}

}  // namespace warpglass
