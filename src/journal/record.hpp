// What all records share. A record is a fixed struct that begins with RecordHeader, followed by an
// optional tail of bytes, padded to 8. The same bytes go through shared memory into the journal, so
// a released layout never changes: a new need gets a new type, which older readers skip.
//
// Types 1 to 63 are in records.hpp and gpu_records.hpp. The host's are 64 to 127, the counters' 128
// to 191, and the device samplers' 192 to 255.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace warpglass {

using RecordType = uint16_t;
constexpr size_t kRecordTypes = 256;

// The host's fastest clock, the same in every process. ClockRecord relates it to real time.
using Ticks = uint64_t;

struct RecordHeader {
  RecordType type;
  uint16_t size;  // With the tail, without the padding.
};

// A longer tail is cut. What must arrive whole is sent in pieces.
constexpr size_t kLongestTail = 32000;

constexpr size_t padded(size_t size) { return (size + 7) & ~size_t{7}; }

template <class R>
concept RecordLayout = std::is_trivially_copyable_v<R> && sizeof(R) % 8 == 0 && requires(R record) {
  RecordType{R::kType};
  record.header.size;
};

template <RecordLayout R>
constexpr size_t stored_size(std::string_view tail) {
  return sizeof(R) + padded(std::min(tail.size(), kLongestTail));
}

// Fills in the header and writes stored_size<R>(tail) bytes.
template <RecordLayout R>
inline void store_record(char* target, R record, std::string_view tail) {
  tail = tail.substr(0, kLongestTail);
  record.header = {R::kType, static_cast<uint16_t>(sizeof(R) + tail.size())};
  std::memcpy(target, &record, sizeof(R));
  if (!tail.empty()) {
    std::memset(target + stored_size<R>(tail) - 8, 0, 8);
    std::memcpy(target + sizeof(R), tail.data(), tail.size());
  }
}

// A stored record. Its bytes may come from a damaged file, so nothing here reads past them.
class Record {
 public:
  // Takes the first record off `bytes`. False at the end, or if what remains is no record.
  bool take_from(std::string_view& bytes) {
    if (bytes.size() < sizeof header_) {
      return false;
    }
    std::memcpy(&header_, bytes.data(), sizeof header_);
    if (header_.size < sizeof header_ || padded(header_.size) > bytes.size()) {
      return false;
    }
    data_ = bytes.data();
    bytes.remove_prefix(padded(header_.size));
    return true;
  }

  RecordType type() const { return header_.type; }
  std::string_view stored_bytes() const { return {data_, padded(header_.size)}; }

  // All zeros if the record is too short.
  template <RecordLayout R>
  R as() const {
    R record{};
    if (header_.size >= sizeof(R)) {
      std::memcpy(&record, data_, sizeof(R));
    }
    return record;
  }

  template <RecordLayout R>
  std::string_view tail() const {
    return std::string_view(data_, header_.size).substr(std::min<size_t>(sizeof(R), header_.size));
  }

 private:
  RecordHeader header_{};
  const char* data_ = nullptr;
};

// Takes the first field off a tail whose fields are separated by NUL.
constexpr std::string_view take_field(std::string_view& fields) {
  const std::string_view field = fields.substr(0, fields.find('\0'));
  fields.remove_prefix(std::min(field.size() + 1, fields.size()));
  return field;
}

}  // namespace warpglass
