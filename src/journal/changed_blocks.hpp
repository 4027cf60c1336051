// The difference between two equally long runs of bytes, as each changed block after its offset.
// One pass changes little of a counter image, and the rest compresses slowly.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace warpglass {

constexpr size_t kChangedBlockBytes = 256;

// Returns the changes, and puts `bytes` back to `original` in place.
inline std::string take_changes(std::string& bytes, std::string_view original) {
  std::string changes;
  for (uint64_t offset = 0; offset < original.size(); offset += kChangedBlockBytes) {
    const std::string_view block = original.substr(offset, kChangedBlockBytes);
    if (std::memcmp(&bytes[offset], block.data(), block.size()) != 0) {
      changes.append(reinterpret_cast<const char*>(&offset), sizeof offset);
      changes.append(bytes, offset, block.size());
      block.copy(&bytes[offset], block.size());
    }
  }
  return changes;
}

// False for changes that do not fit.
inline bool apply_changes(std::string_view changes, std::string& bytes) {
  for (uint64_t offset = 0; changes.size() > sizeof offset;) {
    std::memcpy(&offset, changes.data(), sizeof offset);
    changes.remove_prefix(sizeof offset);
    if (offset >= bytes.size()) {
      return false;
    }
    changes.remove_prefix(
        changes.copy(&bytes[offset], std::min(kChangedBlockBytes, bytes.size() - offset)));
  }
  return changes.empty();
}

}  // namespace warpglass
