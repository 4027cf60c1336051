#include "record/stepping/held_threads.hpp"

#include <poll.h>

#include <cerrno>
#include <cstddef>

#include "base/error.hpp"
#include "base/kernel_names.hpp"
#include "record/recorder/packet_socket.hpp"

namespace warpglass {

bool wait_to_read(int fd, int interrupt) {
  pollfd both[] = {{.fd = fd, .events = POLLIN}, {.fd = interrupt, .events = POLLIN}};
  while (poll(both, 2, -1) < 0 && errno == EINTR) {
  }
  return both[1].revents == 0;
}

// The collector needs a short path.
HeldThreads::HeldThreads() : folder_("/tmp"), listener_(listen_at(socket_path())) {
  if (!listener_) {
    fail("cannot make {}: {}.", socket_path().string(), system_error_text());
  }
}

void HeldThreads::measure(int interrupt) {
  const StepAnswer answer = StepAnswer::kMeasure;
  send(held_.get(), &answer, 1, MSG_NOSIGNAL);
  wait_to_read(held_.get(), interrupt);
}

std::optional<StepPoint> HeldThreads::advance(int interrupt) {
  const StepAnswer answer = StepAnswer::kGoOn;
  send(held_.get(), &answer, 1, MSG_NOSIGNAL);
  while (wait_to_read(listener_.get(), interrupt)) {
    held_ = accept_from(listener_);
    StepMessage message{};
    const ssize_t size = held_ && wait_to_read(held_.get(), interrupt)
                             ? recv(held_.get(), &message, sizeof message, 0)
                             : 0;
    const ssize_t name_size = size - ssize_t{offsetof(StepMessage, name)};
    if (name_size < 0 || message.kind > StepMessage::kRangeEnd) {
      continue;
    }
    StepPoint point{++points_, message.kind, message.tid, std::string(message.name, name_size)};
    if (point.kind == StepMessage::kLaunch) {
      point.name = demangle(point.name);
      point.shape = text("<<<({}, {}, {}), ({}, {}, {})>>>", message.grid[0], message.grid[1],
                         message.grid[2], message.block[0], message.block[1], message.block[2]);
    }
    return point;
  }
  return std::nullopt;
}

void HeldThreads::release() {
  listener_ = FileDescriptor();
  held_ = FileDescriptor();
}

}  // namespace warpglass
