#include "workflow/recording/session_window.hpp"

#include <poll.h>

#include "base/error.hpp"
#include "record/recorder/signal_relay.hpp"
#include "record/sessions/session.hpp"

namespace warpglass {
namespace {

constexpr double kRenewalPeriodS = 0.5;

std::string give_order(const std::string& session, const std::string& order) {
  const std::optional<SessionReply> reply = ask_session(session, order);
  if (!reply) {
    fail("session {} has ended, and its own command has written what it recorded.", session);
  }
  if (reply->is_refusal) {
    fail("{}", reply->text);
  }
  return reply->text;
}

}  // namespace

Path record_session_window(const std::string& session, double duration_s) {
  SignalRelay signals;
  give_order(session, kBorrowOrder);
  notice("recording a window in session {}. Ctrl-C ends that, and the process runs on.", session);
  const int64_t start_ns = monotonic_now_ns();
  const auto left_s = [&] {
    return duration_s > 0 ? duration_s - (monotonic_now_ns() - start_ns) / 1e9 : kRenewalPeriodS;
  };
  while (left_s() > 0 && signals.relay(0) == 0) {
    pollfd signal{.fd = signals.fd(), .events = POLLIN};
    poll(&signal, 1, static_cast<int>(1000 * std::min(left_s(), kRenewalPeriodS)) + 1);
    give_order(session, kRenewOrder);
  }
  return give_order(session, "stop");
}

}  // namespace warpglass
