#include "record/watch/usage.hpp"

#include "base/kernel_names.hpp"

namespace warpglass {

void Texts::define(TextId id, std::string_view text) {
  Entry& entry = entries_[id] = {std::string(text)};
  std::string_view fields = text;
  take_field(fields);
  if (fields.empty()) {
    entry.name = short_kernel_name(demangle(text));
    return;
  }
  entry.name = take_field(fields);
  entry.category = categorize_cuda_call(entry.name);
}

const Texts::Entry& Texts::find(TextId id) const {
  static const Entry kLost{"?", "?"};
  const auto found = entries_.find(id);
  return found != entries_.end() ? found->second : kLost;
}

void add_call(CallTotals& totals, const DriverCall& call) {
  using enum CallCategory;
  switch (call.category) {
    case kLaunch:
    case kGraphLaunch:
      (call.category == kLaunch ? totals.launches : totals.graph_launches) +=
          call.work != 0 ? 1 : 0;
      totals.launch_ns += call.duration_ns();
      break;
    case kCopy:
      ++totals.copies;
      totals.copy_ns += call.duration_ns();
      break;
    case kDeviceWait:
    case kStreamWait:
    case kEventWait:
      ++totals.waits;
      totals.wait_ns += call.duration_ns();
      break;
    default:
      totals.other_call_ns += call.duration_ns();
  }
}

void add_totals(CallTotals& totals, const CallTotals& more) {
  for (const auto sum : {&CallTotals::launches, &CallTotals::graph_launches, &CallTotals::copies,
                         &CallTotals::waits, &CallTotals::launch_ns, &CallTotals::copy_ns,
                         &CallTotals::wait_ns, &CallTotals::other_call_ns}) {
    totals.*sum += more.*sum;
  }
}

void Usage::add(const DriverCall& call) {
  add_call(calls, call);
  if (call.work != 0) {
    ++kernels[call.work].launches;
  }
}

void Usage::add(const Usage& other) {
  length_ns += other.length_ns;
  add_totals(calls, other.calls);
  for (const auto& [work, more] : other.kernels) {
    KernelUsage& kernel = kernels[work];
    kernel.launches += more.launches;
    kernel.gpu.add(more.gpu);
  }
}

}  // namespace warpglass
