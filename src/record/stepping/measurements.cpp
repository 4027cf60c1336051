#include "record/stepping/measurements.hpp"

#include "journal/counter_records.hpp"

namespace warpglass {
namespace {

// The first sweep after this long writes out all that came before.
constexpr auto kJournalPeriod = std::chrono::milliseconds(100);

}  // namespace

void MeasurementWatch::observe(Origin origin, int /*pid*/, std::string_view records) {
  const std::lock_guard lock(mutex_);
  for (Record record; record.take_from(records);) {
    if (record.type() == MeasurementEventRecord::kType) {
      const auto event = record.as<MeasurementEventRecord>();
      Stage& stage = stages_[{origin.process, event.id}];
      stage = event.event == MeasurementEventRecord::kEnded ? Stage::kEnded : stage;
    }
  }
}

void MeasurementWatch::poll() {
  const std::lock_guard lock(mutex_);
  ++polls_;
  polled_.notify_all();
}

void MeasurementWatch::finish() {
  const std::lock_guard lock(mutex_);
  is_finished_ = true;
  polled_.notify_all();
}

// Each sweep begins with a poll.
void MeasurementWatch::wait_for_sweep(std::unique_lock<std::mutex>& lock) {
  polled_.wait(lock, [this, before = polls_] { return is_finished_ || polls_ >= before + 2; });
}

std::vector<std::string> MeasurementWatch::take_ended() {
  std::unique_lock lock(mutex_);
  wait_for_sweep(lock);
  std::vector<std::string> ids;
  for (int id = 0; auto& [key, stage] : stages_) {
    if (stage == Stage::kEnded) {
      stage = Stage::kTaken;
      ids.push_back(std::to_string(id));
    }
    ++id;
  }
  if (!ids.empty()) {
    polled_.wait_for(lock, kJournalPeriod, [this] { return is_finished_; });
    wait_for_sweep(lock);
  }
  return ids;
}

}  // namespace warpglass
