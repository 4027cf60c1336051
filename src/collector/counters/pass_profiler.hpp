// Hardware counters, one pass at a time. A pass may hold any launches, each as a range of its own,
// and is sent as an image of its own: the passes of a kernel are merged outside the process.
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
  bool has_room_in(size_t pass) const { return open_pass_ == pass && ranges_.size() < capacity_; }

  // No pass may be open. `launches` is about how many it should hold.
  void open_pass(CUcontext context, size_t pass, size_t launches);
  void begin_launch() const;
  void end_launch(const std::optional<RangeFacts>& launched);
  // Sends the open pass, if there is one, and returns what it held.
  std::vector<RangeFacts> close_pass();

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
  size_t capacity_ = 0;
  std::string empty_image_;
  std::string image_;
  std::vector<uint8_t> scratch_;
  size_t next_pass_ = 0;
  std::optional<size_t> open_pass_;
  std::vector<RangeFacts> ranges_;
};

}  // namespace warpglass
