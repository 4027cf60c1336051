// A running recording, as other shells reach it.
//
// Each has a socket in a folder that only its user can enter. The folder does not depend on the
// environment, which differs from shell to shell, and both sides check the other's user.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "base/files.hpp"

namespace warpglass {

struct SessionReply {
  bool is_refusal = false;
  std::string text;
};

// As `start`, but the window ends a few seconds after the last order to renew it. One that stayed
// open after its borrower was killed would slow the program for good.
constexpr const char* kBorrowOrder = "borrow";
constexpr const char* kRenewOrder = "renew";

struct SessionRequest {
  std::string order;  // status, steps, start, stop, or one of those above.
  FileDescriptor connection;

  void answer(const SessionReply& reply) const;
};

class SessionServer {
 public:
  // Fails if the name is malformed or taken.
  explicit SessionServer(const std::string& name);
  SessionServer(const SessionServer&) = delete;
  SessionServer& operator=(const SessionServer&) = delete;
  ~SessionServer();

  const std::string& name() const { return name_; }

  // Never waits.
  std::optional<SessionRequest> next_request();
  // Gives up the name. Answers that are owed are still given.
  void stop_listening();

  // Answers with the report's path, once `window_ended` tells it, which any thread may.
  void answer_with_report(uint32_t window, SessionRequest request);
  void window_ended(uint32_t window, const SessionReply& reply);

 private:
  std::string name_;
  Path path_;
  FileDescriptor listener_;
  std::vector<FileDescriptor> connections_;
  std::mutex mutex_;
  std::multimap<uint32_t, SessionRequest> waiting_;
};

// Some may have ended.
std::vector<std::string> session_names();

// Empty if there is no such session. A `patience_s` of 0 waits for ever.
std::optional<SessionReply> ask_session(const std::string& name, const std::string& order,
                                        int patience_s = 0);

struct SessionStatus {
  std::string name;
  // idle, waiting, watching, recording or keeping. `start` opens a window in the first three.
  std::string state = "not answering";
  int pid = 0;  // The program's, or 0 if the session does not answer.
  int64_t elapsed_s = 0;
  int64_t windows = 0;
  std::string command;
};

std::vector<SessionStatus> running_sessions();

// The session of this user that records the process, or whose recorder it is.
std::optional<SessionStatus> session_of_process(int pid);

}  // namespace warpglass
