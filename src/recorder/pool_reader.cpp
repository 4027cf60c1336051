#include "recorder/pool_reader.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

namespace warpglass {
namespace {

// What a thread that does nothing but mark ranges writes between two sweeps.
constexpr size_t kChunksAhead = 96;

}  // namespace

std::unique_ptr<PoolReader> PoolReader::map(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0 || static_cast<size_t>(status.st_size) < sizeof(Pool)) {
    return nullptr;
  }
  void* memory = mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return std::unique_ptr<PoolReader>(
      memory != MAP_FAILED ? new PoolReader(static_cast<Pool*>(memory), status.st_size) : nullptr);
}

PoolReader::PoolReader(Pool* pool, size_t size)
    : pool_(pool),
      size_(size),
      consumed_(std::min<size_t>((size - sizeof(Pool)) / kChunkBytes, kMostChunks)) {}

PoolReader::~PoolReader() { munmap(pool_, size_); }

// Only chunks taken before the scan began count. Otherwise it could pass over a thread's older
// chunk just before that is taken, and still find the newer one.
std::vector<PoolReader::Piece> PoolReader::snapshot(bool of_definitions) const {
  const uint64_t newest = pool_->next_sequence;
  const uint32_t count = std::min<size_t>(pool_->chunks_used, consumed_.size());
  std::vector<Piece> pieces;
  for (uint32_t index = 0; index < count; ++index) {
    const ChunkState& state = pool_->states[index];
    const auto phase = state.phase.load(std::memory_order_acquire);
    if (phase >= ChunkState::kWriting && state.sequence < newest &&
        (state.tid == kDefinitionsTid) == of_definitions) {
      // The program can overwrite any of this memory, so none of it is trusted as a bound.
      const uint32_t committed =
          std::clamp<uint32_t>(state.committed, consumed_[index], kChunkBytes);
      pieces.push_back({state.sequence, index, committed, phase == ChunkState::kFull});
    }
  }
  std::ranges::sort(pieces, {}, &Piece::sequence);
  return pieces;
}

void PoolReader::drain(const Reader& reader) {
  // Seen last and passed on first, the definitions cover all that the events refer to.
  const std::vector<Piece> events = snapshot(false);
  std::vector<Piece> pieces = snapshot(true);
  pieces.insert(pieces.end(), events.begin(), events.end());
  for (const Piece& piece : pieces) {
    ChunkState& state = pool_->states[piece.index];
    uint32_t& consumed = consumed_[piece.index];
    if (piece.committed > consumed) {
      reader(state.tid, {pool_->chunk(piece.index) + consumed, piece.committed - consumed});
    }
    consumed = piece.is_full ? 0 : piece.committed;
    if (piece.is_full) {
      state.phase.store(ChunkState::kFree, std::memory_order_release);
      ++pool_->chunks_freed;
    }
  }
  // A process that fills chunks may soon need more, whose first touch is better paid for here.
  const size_t wanted = std::min<size_t>(pool_->chunks_used + kChunksAhead, consumed_.size());
  if (pool_->chunks_freed > 0 && mapped_in_ < wanted) {
    pool_->map_in(mapped_in_, wanted - mapped_in_);
    mapped_in_ = wanted;
  }
}

}  // namespace warpglass
