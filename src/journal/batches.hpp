// The contents of a journal block: runs of records, each from one thread.
#pragma once

#include <string>

#include "journal/record.hpp"

namespace warpglass {

struct Origin {
  uint32_t process = 0;  // The recorder's number for it, or 0 for the recorder itself.
  uint32_t tid = 0;

  bool operator==(const Origin&) const = default;
};

class BatchBuffer {
 public:
  void add_stored(Origin origin, std::string_view records);

  template <RecordLayout R>
  void add(Origin origin, const R& record, std::string_view tail = {}) {
    store_record(grow(origin, stored_size<R>(tail)), record, tail);
  }

  void append(const BatchBuffer& other);
  void clear() { bytes_.clear(); }
  std::string_view bytes() const { return bytes_; }

 private:
  char* grow(Origin origin, size_t size);

  std::string bytes_;
  size_t last_header_ = 0;
};

// Takes the first run off `block`. False at the end, or if what remains is malformed.
bool take_batch(std::string_view& block, Origin& origin, std::string_view& records);

}  // namespace warpglass
