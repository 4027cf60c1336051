// The GPU's work and its launches in the traces of XLA's profiler, which JAX and TensorFlow write.
#pragma once

#include "report/formats/chrome/events.hpp"
#include "report/formats/operator_texts.hpp"

namespace warpglass {

class XlaEvents {
 public:
  XlaEvents(ImportedTimeline& timeline, OperatorTextReader& operators)
      : timeline_(timeline), operators_(operators) {}

  // XLA names its processes before any event, and each GPU is one.
  void name_process(std::string_view pid, std::string_view name);
  bool has_gpus() const { return !devices_.empty(); }

  bool is_on_gpu(const ChromeEvent& event) const { return devices_.contains(event.pid); }
  // Rows that XLA derives from the work, such as "XLA Ops", are left out.
  void add_gpu_work(const ChromeEvent& event, int64_t end_ns);

  bool is_call(const ChromeEvent& event) const;
  ImportedCall call_of(const ChromeEvent& event, int64_t end_ns);

 private:
  ImportedTimeline& timeline_;
  OperatorTextReader& operators_;
  std::map<std::string, int32_t, std::less<>> devices_;
  ByText<Id> functions_;
  ByText<int32_t> call_names_;
};

}  // namespace warpglass
