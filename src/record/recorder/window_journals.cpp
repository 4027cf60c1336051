#include "record/recorder/window_journals.hpp"

#include "base/error.hpp"
#include "record/recorder/control_file.hpp"

namespace warpglass {
namespace {

// What a killed recorder loses, against how well small blocks compress.
constexpr int64_t kWritePeriodNs = 100'000'000;
constexpr size_t kWriteBytes = 1 << 20;

}  // namespace

WindowJournals::WindowJournals(const ControlPage& control, const JournalOutlet& outlet, int pid,
                               std::optional<FlightPlan> flight,
                               std::function<void(BatchBuffer&)> definitions)
    : control_(control),
      outlet_(outlet),
      pid_(pid),
      flight_(std::move(flight)),
      definitions_(std::move(definitions)),
      last_clocks_(read_clocks(control)) {}

void WindowJournals::note_failure(std::string cause) {
  failure_ = std::move(cause);
  notice("{} Nothing more goes into this report, and the program runs on.", failure_);
}

void WindowJournals::start_afresh() {
  failure_.clear();
  generation_ = control_.capture_generation;
}

void WindowJournals::open_window(uint32_t number) {
  try {
    windows_.push_back(
        {number, first_journal_ ? std::move(first_journal_) : outlet_.create(number, pid_)});
  } catch (const Error& error) {
    note_failure(error.what());
    return;
  }
  const Ticks opened = control_.edge_ticks[generation_ % ControlPage::kGenerations];
  if (flight_) {
    windows_.back().history =
        std::make_unique<History>(*flight_, last_clocks_, read_clocks(control_), opened);
    return;
  }
  BatchBuffer& records = windows_.back().unwritten;
  records.add({}, last_clocks_);
  records.add({}, read_clocks(control_));
  records.add({}, WindowRecord{.opens = 1, .ticks = opened});
  definitions_(records);
}

void WindowJournals::follow_edges() {
  while (generation_ < control_.capture_generation && failure_.empty()) {
    if (++generation_ % 2 == 1) {
      open_window(generation_ / 2 + 1);
      continue;
    }
    Window& window = windows_.back();
    const ClockRecord clocks = read_clocks(control_);
    window.closed_at_ns = clocks.monotonic_ns;
    window.unwritten.add({}, clocks);
    const Ticks closed = control_.edge_ticks[generation_ % ControlPage::kGenerations];
    window.unwritten.add({}, WindowRecord{.ticks = closed});
    if (window.history) {
      window.history->close(closed);
    }
  }
}

void WindowJournals::append(const BatchBuffer& records, const ClockRecord& drained) {
  drained_ = drained;
  last_clocks_ = read_clocks(control_);
  for (Window& window : windows_) {
    const bool is_due = last_clocks_.monotonic_ns - window.written_at_ns >= kWritePeriodNs;
    if (!records.bytes().empty() || is_due) {
      window.unwritten.add({}, last_clocks_);
      window.unwritten.append(records);
    }
    if (is_due || window.unwritten.bytes().size() >= kWriteBytes) {
      write_out(window);
    }
  }
}

void WindowJournals::check_written(Window& window, bool is_written) {
  if (!is_written) {
    window.failure = "the journal could not be written: " + system_error_text();
    note_failure(text("{} ({}).", window.failure, window.journal->path().string()));
  }
}

void WindowJournals::write_out(Window& window) {
  if (window.history) {
    window.history->append(window.unwritten.bytes(), drained_, stalled_since_ns_);
  } else if (window.failure.empty()) {
    check_written(window, window.journal->append(window.unwritten.bytes()));
  }
  window.unwritten.clear();
  window.written_at_ns = last_clocks_.monotonic_ns;
}

WindowJournals::Closing WindowJournals::oldest_closing() const {
  if (windows_.empty() || windows_.front().closed_at_ns == 0) {
    return {};
  }
  return {windows_.front().number * 2, last_clocks_.monotonic_ns - windows_.front().closed_at_ns};
}

uint64_t WindowJournals::open_bytes() const {
  return !windows_.empty() && windows_.back().closed_at_ns == 0 ? windows_.back().journal->bytes()
                                                                : 0;
}

bool WindowJournals::is_keeping() const {
  return !windows_.empty() && windows_.back().history && windows_.back().closed_at_ns == 0;
}

void WindowJournals::sound(const Trigger& trigger) {
  if (is_keeping() && (trigger.is_hang ? hangs_++ : alarms_) < kMostAlarms) {
    windows_.back().has_hang |= trigger.is_hang;
    windows_.back().history->sound("The history was written because of a " + trigger.text);
  }
}

bool WindowJournals::has_alarm() const {
  return is_keeping() && (windows_.back().has_hang ||
                          (alarms_ < kMostAlarms && !windows_.back().history->alarm().empty()));
}

void WindowJournals::finish_oldest(const RunEndRecord& end, std::string_view cut) {
  Window& window = windows_.front();
  if (window.history) {
    write_out(window);
    BatchBuffer definitions;
    definitions_(definitions);
    check_written(window, window.history->write_to(*window.journal, definitions));
    if (!window.history->alarm().empty() && !window.has_hang && ++alarms_ == kMostAlarms) {
      notice("after these {} reports, the history is written only on `stop`{} and at the end.",
             kMostAlarms, flight_->longest_stall_s > 0 ? ", on a hang" : "");
      flight_->range_limits_s.clear();
    }
    window.history.reset();
  }
  window.unwritten.add({}, end, cut);
  write_out(window);
  outlet_.finished(window.number, window.failure, std::move(window.journal));
  windows_.pop_front();
}

}  // namespace warpglass
