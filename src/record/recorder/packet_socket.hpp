// Unix sockets that carry whole messages. Their paths may have any length, but for the last part.
// Each function gives an empty descriptor, with errno set, where it fails.
#pragma once

#include <sys/socket.h>

#include "base/files.hpp"

namespace warpglass {

// Nothing waits on these two kinds.
FileDescriptor listen_at(const Path& path);
FileDescriptor accept_from(const FileDescriptor& listener);

FileDescriptor connect_to(const Path& path);

// Who is at the other end, by the kernel's word. The pid is 0 where it is unknown.
ucred peer_of(const FileDescriptor& connection);

}  // namespace warpglass
