// The journal on disk: a header, then blocks that are only ever appended. A block is a marker, a
// length and one checksummed zstd frame of batches, so a journal reads up to any cut and on past
// any damaged block.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/files.hpp"

struct ZSTD_CCtx_s;

namespace warpglass {

constexpr uint32_t kJournalFormat = 1;
constexpr size_t kJournalHeaderBytes = 16;
// A reader gives up after this many. Each can cost as much as reading the longest block, so a file
// of false starts would take hours.
constexpr int64_t kMostDamagedBlocks = 1000;
constexpr std::string_view kJournalSuffix = ".journal";  // After the report's whole name.

class JournalWriter {
 public:
  // Empty if `path` exists, unless `replace` is set and nobody is writing it. Locks the file for as
  // long as the writer lives.
  static std::unique_ptr<JournalWriter> create(const Path& path, bool replace);

  // False, with errno set, if the disk took less than all.
  bool append(std::string_view batches);

  const Path& path() const { return path_; }
  uint64_t bytes() const { return bytes_; }

 private:
  JournalWriter(Path path, FileDescriptor file);
  bool append_block(std::string_view batches);

  Path path_;
  FileDescriptor file_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::string block_;
  uint64_t bytes_ = kJournalHeaderBytes;
};

class JournalReader {
 public:
  explicit JournalReader(const Path& path);

  // The next block, valid until the next call. Empty where the file ends for now; it may be asked
  // again once the file has grown. With `is_final`, a block that runs past the end is given up.
  std::optional<std::string_view> next_block(bool is_final);

  int64_t damaged_blocks() const { return damaged_blocks_; }
  bool is_being_written() const;

 private:
  bool read_at(int64_t offset, size_t size, std::string& bytes) const;
  bool skip_to_next_marker();

  FileDescriptor file_;
  int64_t offset_;
  int64_t damaged_blocks_ = 0;
  std::string frame_;
  std::string block_;
};

bool looks_like_journal(const Path& path);

}  // namespace warpglass
