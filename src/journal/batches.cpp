#include "journal/batches.hpp"

namespace warpglass {
namespace {

// Blocks end only between batches, and a full disk or damage loses a whole block.
constexpr uint64_t kLongestBatch = 256 << 10;

struct BatchHeader {
  Origin origin;
  uint64_t size;
};
static_assert(sizeof(BatchHeader) == 16);

}  // namespace

char* BatchBuffer::grow(Origin origin, size_t size) {
  BatchHeader header{};
  if (!bytes_.empty()) {
    std::memcpy(&header, &bytes_[last_header_], sizeof header);
  }
  if (bytes_.empty() || header.origin != origin || header.size >= kLongestBatch) {
    header = {origin, 0};
    last_header_ = bytes_.size();
    bytes_.append(sizeof header, '\0');
  }
  header.size += size;
  std::memcpy(&bytes_[last_header_], &header, sizeof header);
  bytes_.append(size, '\0');
  return bytes_.data() + bytes_.size() - size;
}

void BatchBuffer::add_stored(Origin origin, std::string_view records) {
  while (!records.empty()) {
    std::string_view rest = records.size() > kLongestBatch ? records : std::string_view();
    for (Record record; records.size() - rest.size() < kLongestBatch && !rest.empty();) {
      if (!record.take_from(rest)) {
        rest = {};
      }
    }
    const size_t size = records.size() - rest.size();
    std::memcpy(grow(origin, size), records.data(), size);
    records = rest;
  }
}

void BatchBuffer::append(const BatchBuffer& other) {
  if (!other.bytes_.empty()) {
    last_header_ = bytes_.size() + other.last_header_;
    bytes_ += other.bytes_;
  }
}

bool take_batch(std::string_view& block, Origin& origin, std::string_view& records) {
  BatchHeader header{};
  if (block.size() < sizeof header) {
    return false;
  }
  std::memcpy(&header, block.data(), sizeof header);
  if (header.size > block.size() - sizeof header) {
    return false;
  }
  origin = header.origin;
  records = block.substr(sizeof header, header.size);
  block.remove_prefix(sizeof header + header.size);
  return true;
}

}  // namespace warpglass
