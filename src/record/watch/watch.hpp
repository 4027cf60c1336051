// The reports and the live figures of `watch`, made from what its lookout has seen.
#pragma once

#include <functional>
#include <memory>

#include "record/watch/step_lookout.hpp"

namespace warpglass {

// All are called on the recording thread. Only `drain` may keep it waiting.
struct WatchOutlet {
  // Both get all the batches of a journal. The first is to keep it on disk in place of the last, in
  // case the recorder is killed. The second is to make a report of it, and to answer the request,
  // which the run's last report has none of.
  std::function<void(std::string batches)> save;
  std::function<void(std::string batches, std::shared_ptr<SessionRequest> request)> report;
  // Returns once those are written.
  std::function<void()> drain;
  // Once a second, if it is set.
  std::function<void(const std::vector<ProcessFigures>&)> publish;
};

std::shared_ptr<Standby> make_watch(std::shared_ptr<StepLookout> lookout, WatchOutlet outlet);

}  // namespace warpglass
