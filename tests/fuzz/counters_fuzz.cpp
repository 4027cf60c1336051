// Instruments: report/ingest/counters/co*.cpp report/kernels/derived_metrics.cpp
// Instruments: report/kernels/source.cpp
#include <zstd.h>

#include "journal/batches.hpp"
#include "journal/changed_blocks.hpp"
#include "journal/counter_records.hpp"
#include "journal/journal_file.hpp"
#include "report/ingest/ingest.hpp"
#include "target.hpp"

namespace warpglass {
namespace {

void add_message(BatchBuffer& records, CounterPieceRecord piece, std::string_view body) {
  std::string frame(ZSTD_compressBound(body.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), body.data(), body.size(), -1));
  records.add({1, 1}, piece, frame);
}

}  // namespace

// An input is a run's messages, not yet compressed: each is its kind, its length and its body.
void fuzz(std::string_view input) {
  std::string image(3 * kChangedBlockBytes / 2, '\0');
  apply_changes(input, image);

  BatchBuffer records;
  for (const char* name : {"replay_mode", "pc_sampling", "instruction_counts"}) {
    records.add({}, PropertyRecord{}, std::string(name) + '\0');
  }
  for (uint32_t sequence = 0; input.size() >= 2; ++sequence) {
    const auto kind = static_cast<CounterMessage>(input[0]);
    const std::string_view body = input.substr(2, static_cast<uint8_t>(input[1]));
    input.remove_prefix(2 + body.size());
    // Those two lead into NVIDIA's library.
    if (kind != CounterMessage::kSetUp && kind != CounterMessage::kEmptyImage) {
      add_message(records, {.sequence = sequence, .kind = kind, .is_last = 1}, body);
    }
  }
  const Path path = file_holding("");
  JournalWriter::create(path, true)->append(records.bytes());
  ReportWriter report;
  ingest_journal(path, report);
}

}  // namespace warpglass
