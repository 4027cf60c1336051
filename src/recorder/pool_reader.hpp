// The recorder's side of one process's pool; journal/shared_memory.hpp has the protocol.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "journal/shared_memory.hpp"

namespace warpglass {

class PoolReader {
 public:
  // Null if `fd` is no pool.
  static std::unique_ptr<PoolReader> map(int fd);
  PoolReader(const PoolReader&) = delete;
  PoolReader& operator=(const PoolReader&) = delete;
  ~PoolReader();

  const Pool& pool() const { return *pool_; }

  // Passes on all that is newly committed: the definitions first, and each thread's in order.
  using Reader = std::function<void(uint32_t tid, std::string_view records)>;
  void drain(const Reader& reader);

 private:
  struct Piece {
    uint64_t sequence;
    uint32_t index;
    uint32_t committed;
    bool is_full;
  };

  PoolReader(Pool* pool, size_t size);
  std::vector<Piece> snapshot(bool of_definitions) const;

  Pool* pool_;
  size_t size_;
  size_t mapped_in_ = 0;
  std::vector<uint32_t> consumed_;  // For each chunk.
};

}  // namespace warpglass
