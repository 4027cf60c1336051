#include "record/recorder/pool_reader.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

#include "journal/host_records.hpp"
#include "journal/quiet_call.hpp"

namespace warpglass {
namespace {

// What a thread that does nothing but mark ranges writes between two sweeps.
constexpr size_t kChunksAhead = 96;
// Far longer than a call must last for the collector to record its end, whatever the threshold.
constexpr int64_t kStuckNs = 5'000'000;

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

// The note is read after the chunk's records, so the record of the call's end comes later.
void PoolReader::announce_stuck_call(uint32_t index, int64_t now_ns, const Reader& reader) {
  calls_.resize(std::max<size_t>(calls_.size(), index + 1));
  SeenCall& seen = calls_[index];
  const QuietCall& note = quiet_call_in(pool_->chunk(index));
  const OsWaitRecord wait{.function = note.function, .start = note.start};
  if (wait.start != seen.start) {
    seen = {wait.start, monotonic_now_ns()};
  } else if (wait.start != 0 && !seen.is_announced && now_ns - seen.seen_ns >= kStuckNs) {
    seen.is_announced = true;
    char stored[sizeof wait];
    store_record(stored, wait, {});
    reader(pool_->states[index].tid, {stored, sizeof stored});
  }
}

void PoolReader::drain(const Reader& reader) {
  const int64_t now_ns = monotonic_now_ns();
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
    } else if (state.tid != kDefinitionsTid) {
      announce_stuck_call(piece.index, now_ns, reader);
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
