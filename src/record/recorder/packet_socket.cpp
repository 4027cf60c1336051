#include "record/recorder/packet_socket.hpp"

#include <fcntl.h>
#include <sys/un.h>

#include <climits>

#include "base/error.hpp"

namespace warpglass {
namespace {

// Calls bind or connect. An address is short, so it names the folder by a descriptor.
FileDescriptor open_socket(decltype(&connect) call, const Path& path, int flags) {
  FileDescriptor opened(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0));
  const FileDescriptor folder(opened ? open(path.parent_path().c_str(), O_PATH | O_CLOEXEC) : -1);
  sockaddr_un address{.sun_family = AF_UNIX};
  text("/proc/self/fd/{}/{}", folder.get(), path.filename().string())
      .copy(address.sun_path, sizeof address.sun_path - 1);
  const bool is_done = folder && call(opened.get(), reinterpret_cast<const sockaddr*>(&address),
                                      sizeof address) == 0;
  return is_done ? std::move(opened) : FileDescriptor();
}

}  // namespace

FileDescriptor listen_at(const Path& path) {
  FileDescriptor listener = open_socket(bind, path, SOCK_NONBLOCK);
  return listener && listen(listener.get(), INT_MAX) == 0 ? std::move(listener) : FileDescriptor();
}

FileDescriptor accept_from(const FileDescriptor& listener) {
  return FileDescriptor(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

FileDescriptor connect_to(const Path& path) { return open_socket(connect, path, 0); }

ucred peer_of(const FileDescriptor& connection) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace warpglass
