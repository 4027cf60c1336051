#include "inject/stepping/step_points.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "inject/core/guest.hpp"
#include "inject/core/writing.hpp"
#include "inject/cuda/calls.hpp"
#include "inject/cuda/tracing.hpp"
#include "inject/nvtx/ranges.hpp"
#include "journal/step_message.hpp"

namespace warpglass {
namespace {

constinit std::string_view socket_path;
constinit std::atomic<bool> runs_free;
constinit StartEndObserver next_observer{};
// A runtime call shares it with the driver calls that it makes.
constinit thread_local uint32_t last_correlation = 0;
// The connection of a launch that is being measured.
constinit thread_local int measuring_fd = -1;

template <class Call>
auto despite_signals(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) {
    result = call();
  }
  return result;
}

StepAnswer exchange_with_prompt(int fd, const void* message, size_t size) {
  StepAnswer answer = StepAnswer::kGoOn;
  send(fd, message, size, MSG_NOSIGNAL);
  despite_signals([&] { return recv(fd, &answer, 1, 0); });
  return answer;
}

void hold_after_measured_launch() noexcept {
  if (const int fd = std::exchange(measuring_fd, -1); fd >= 0) {
    const KeepErrno keep;
    const InsideCollector inside;
    exchange_with_prompt(fd, "", 1);
    close(fd);
  }
}

StepAnswer hold(StepMessage::Kind kind, std::string_view name,
                const std::array<uint32_t, 3>& grid = {},
                const std::array<uint32_t, 3>& block = {}) noexcept {
  // A graph's kernels are all offered before it is launched.
  hold_after_measured_launch();
  StepAnswer answer = StepAnswer::kGoOn;
  if (runs_free) {
    return answer;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  StepMessage message{kind, getpid(), static_cast<int32_t>(syscall(SYS_gettid)), grid, block};
  const size_t size = offsetof(StepMessage, name) + name.copy(message.name, sizeof message.name);
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  const auto reach = [&] {
    return connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address);
  };
  if (despite_signals(reach) == 0) {
    answer = exchange_with_prompt(fd, &message, size);
  } else if (fd >= 0) {
    runs_free = true;
  }
  if (answer == StepAnswer::kMeasure) {
    measuring_fd = fd;
  } else {
    close(fd);
  }
  return answer;
}

// A launch is left to `hold_at_launch`, which knows its kernel.
bool is_step_point(const char* call) {
  const CallCategory category = categorize_cuda_call(plain_call_name(call));
  return category != CallCategory::kTrivial && category != CallCategory::kLaunch;
}

bool follow_calls() {
  if (socket_path.empty()) {
    return false;
  }
  for_each_named_call([](CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name) {
    if (is_step_point(name)) {
      keep_callback(domain, id);
    }
  });
  return true;
}

// It runs after the counters' callback, which ends a measurement at the launch's exit.
void on_callback(uint32_t domain, uint32_t /*id*/, const void* data) {
  if ((domain != CUPTI_CB_DOMAIN_RUNTIME_API && domain != CUPTI_CB_DOMAIN_DRIVER_API) ||
      this_thread.is_inside_collector) {
    return;
  }
  const auto* call = static_cast<const CUpti_CallbackData*>(data);
  if (call->callbackSite == CUPTI_API_EXIT) {
    hold_after_measured_launch();
  } else if (call->correlationId != last_correlation && is_step_point(call->functionName)) {
    last_correlation = call->correlationId;
    hold(StepMessage::kCall, plain_call_name(call->functionName));
  }
}

const CuptiClient kStepping(follow_calls, on_callback);

// The end of a start/end range does not bring its name.
struct StartedRanges {
  std::mutex mutex;
  std::map<uint32_t, std::string> names;
};

StartedRanges& started() {
  static StartedRanges& ranges = *new StartedRanges;
  return ranges;
}

void on_start(uint32_t serial, const Text* domain, std::string_view name) {
  if (next_observer.started != nullptr) {
    next_observer.started(serial, domain, name);
  }
  std::unique_lock lock(started().mutex);
  started().names[serial] = name;
  lock.unlock();
  hold(StepMessage::kRangeStart, name);
}

void on_end(uint32_t serial) {
  std::unique_lock lock(started().mutex);
  const auto range = started().names.extract(serial);
  lock.unlock();
  if (range) {
    hold(StepMessage::kRangeEnd, range.mapped());
  }
  if (next_observer.ended != nullptr) {
    next_observer.ended(serial);
  }
}

// A range may start before CUDA does. This file is linked after the counters', whose observer it
// passes on to.
[[gnu::constructor]] void follow_ranges() {
  if (find_recorder() && !setting(kStepSocketSetting).empty()) {
    socket_path = setting(kStepSocketSetting);
    next_observer = start_end_observer;
    start_end_observer = {on_start, on_end};
    push_pop_observer = [](bool is_push, std::string_view name) noexcept {
      hold(is_push ? StepMessage::kRangeStart : StepMessage::kRangeEnd, name);
    };
  }
}

}  // namespace

bool hold_at_launch(std::string_view mangled_name, const std::array<uint32_t, 3>& grid,
                    const std::array<uint32_t, 3>& block) {
  return socket_path.empty() ||
         hold(StepMessage::kLaunch, mangled_name, grid, block) == StepAnswer::kMeasure;
}

}  // namespace warpglass
