// The two instruments that measure single instructions. Each takes one launch, sends a kCode
// message, and throws Refusal, also for an empty result.
#pragma once

#include <cupti_pcsampling.h>
#include <cupti_sass_metrics.h>

#include <map>
#include <string>
#include <vector>

namespace warpglass {

class PcSampler {
 public:
  // Frees the hardware for another instrument, but stays enabled. CUPTI drops the samples of a
  // kernel that another instrument measured while sampling was not enabled.
  void stand_by(CUcontext context);
  // `sm_ns` is the launch's expected time over all SMs, which sets the interval. Unless the kernel
  // may wait, CUPTI blocks its launch until it has ended.
  void begin_launch(CUcontext context, double sm_ns, bool may_wait);
  // With the id 0, the samples are thrown away.
  void end_launch(uint32_t id);
  void release() noexcept;

 private:
  struct Buffer {
    void allocate(size_t reasons);

    CUpti_PCSamplingData data{};
    std::vector<CUpti_PCSamplingPCData> places;
    std::vector<CUpti_PCSamplingStallReason> stalls;
  };

  void enable(CUcontext context);
  void set_up();
  void configure(std::vector<CUpti_PCSamplingConfigurationInfo> attributes) const;

  CUcontext context_ = nullptr;  // Null while it is off.
  uint32_t interval_ = 0;        // 0 until sampling has started.
  bool is_continuous_ = false;
  std::map<uint32_t, std::string> reasons_;
  // CUPTI loses what is read into the buffer that it was configured with.
  Buffer configured_;
  Buffer read_;
};

// While it counts, later launches wait for this one. So it is only for kernels that cannot wait.
class InstructionCounter {
 public:
  void begin_launch(CUcontext context, CUdevice device, const std::string& chip);
  void end_launch(uint32_t id);
  void release() noexcept;

 private:
  CUcontext context_ = nullptr;
  std::map<uint64_t, std::string> metrics_;  // Empty until the device is configured.
};

}  // namespace warpglass
