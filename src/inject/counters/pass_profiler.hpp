// Hardware counters, one pass at a time. A pass may hold any launches, each as a range of its own,
// and is sent as an image of its own: the passes of a kernel are merged outside the process.
//
// A range is tight or padded. CUPTI puts a tight one around the kernel alone, and blocks the
// launch, with the whole context, until the kernel has ended. So it is only for kernels that cannot
// wait. A padded one is opened and closed by us and blocks nothing, but also holds some idle time.
//
// This uses CUPTI's older profiler calls, because only they can leave launches out of an open pass.
#pragma once

#include <cuda.h>

#include <optional>
#include <string>
#include <vector>

#include "journal/counter_records.hpp"

namespace warpglass {

class PassProfiler {
 public:
  // Sends the CounterSetUp. All members throw Refusal.
  explicit PassProfiler(CUdevice device);

  const std::string& chip() const { return chip_; }
  size_t passes() const { return passes_; }

  // Whether a launch can join the open pass.
  bool has_room_in(size_t pass, bool is_padded) const {
    return open_pass_ == pass && is_padded_ == is_padded && ranges_.size() < capacity_;
  }

  // No pass may be open. `launches` is about how many it should hold.
  void open_pass(CUcontext context, size_t pass, bool is_padded, size_t launches);
  void begin_launch();
  // This waits for the device. A range with the id 0 belongs to no measurement.
  void end_launch(const std::optional<RangeFacts>& launched);
  // Sends the open pass, if there is one, and returns what it held.
  std::vector<RangeFacts> close_pass();

  // The pass that has yet to be sent, and what it holds.
  size_t last_pass() const { return last_pass_; }
  const std::vector<RangeFacts>& unsent() const { return ranges_; }

  // Frees the hardware for another instrument. An open pass is lost.
  void release() noexcept;

 private:
  std::string new_image(CUcontext context, size_t ranges);
  void begin_session(CUcontext context, size_t capacity);
  void rewind();
  void end_pass();

  CUdevice device_;
  std::string chip_;
  std::vector<const char*> metrics_;
  std::vector<uint8_t> config_;
  size_t passes_ = 0;

  CUcontext context_ = nullptr;  // Null with no session.
  bool is_configured_ = false;
  bool is_enabled_ = false;
  bool is_padded_ = false;
  size_t capacity_ = 0;
  std::string empty_image_;
  std::string image_;
  std::vector<uint8_t> scratch_;
  size_t next_pass_ = 0;
  std::optional<size_t> open_pass_;
  size_t last_pass_ = 0;
  std::vector<RangeFacts> ranges_;
};

}  // namespace warpglass
