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
  // A thread that is stuck in a call gets its OsWaitRecord here (see journal/quiet_call.hpp).
  using Reader = std::function<void(uint32_t tid, std::string_view records)>;
  void drain(const Reader& reader);

 private:
  struct Piece {
    uint64_t sequence;
    uint32_t index;
    uint32_t committed;
    bool is_full;
  };

  struct SeenCall {
    Ticks start = 0;
    int64_t seen_ns = 0;
    bool is_announced = false;
  };

  PoolReader(Pool* pool, size_t size);
  void announce_stuck_call(uint32_t index, int64_t now_ns, const Reader& reader);
  std::vector<Piece> snapshot(bool of_definitions) const;

  Pool* pool_;
  size_t size_;
  size_t mapped_in_ = 0;
  std::vector<uint32_t> consumed_;  // For each chunk.
  std::vector<SeenCall> calls_;     // The same, for those ever used.
};

}  // namespace warpglass
