// Which measurements of a counter run have ended, so that the prompt can show each of them once.
#pragma once

#include <condition_variable>
#include <map>
#include <vector>

#include "record/recorder/probe.hpp"

namespace warpglass {

class MeasurementWatch : public Probe {
 public:
  void observe(Origin origin, int pid, std::string_view records) override;
  void poll() override;
  void finish() override;

  // The ids, as `details` has them, of those that have ended since the last call. Their records
  // are in the journal when it returns. For another thread than the recorder's.
  std::vector<std::string> take_ended();

 private:
  enum class Stage { kBegun, kEnded, kTaken };

  void wait_for_sweep(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable polled_;
  // By process and the collector's id, which is the report's order.
  std::map<std::pair<uint32_t, uint32_t>, Stage> stages_;
  int64_t polls_ = 0;
  bool is_finished_ = false;
};

}  // namespace warpglass
