#include "ingest/ingest.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "ingest/record_reader.hpp"
#include "journal/batches.hpp"
#include "journal/journal_file.hpp"
#include "report/schema.hpp"

namespace warpglass {
namespace {

std::vector<const ReaderKind*>& reader_kinds() {
  static std::vector<const ReaderKind*> kinds;
  return kinds;
}

class Ingest {
 public:
  explicit Ingest(ReportWriter& report) : run_(report) {
    for (const ReaderKind* kind : reader_kinds()) {
      readers_.push_back(kind->make(run_));
      for (const RecordType type : kind->types) {
        reader_of_.at(type) = readers_.back().get();
      }
    }
  }

  void read_block(std::string_view block) {
    Origin origin;
    for (std::string_view records; take_batch(block, origin, records);) {
      Source source(run_, origin);
      for (Record record; record.take_from(records);) {
        if (record.type() < kRecordTypes && reader_of_[record.type()] != nullptr) {
          reader_of_[record.type()]->read(record, source);
        }
        if (record.type() == ProcessEndRecord::kType) {
          end_process(source.process());
        }
      }
      run_.count_loss("journal", records.empty() ? 0 : 1,
                      "runs of records were unreadable: the program wrote over our memory");
    }
  }

  void finish(int64_t damaged_blocks, const std::string& failure) {
    run_.count_loss("journal", damaged_blocks, "blocks of the journal were damaged");
    for (Process& process : run_.processes()) {
      end_process(process);
    }
    for (const auto& reader : readers_) {
      reader->finish();
    }
    run_.finish(failure);
  }

 private:
  void end_process(Process& process) {
    if (!std::exchange(process.is_finished, true)) {
      for (const auto& reader : readers_) {
        reader->end_process(process);
      }
      for (const auto& reader : readers_) {
        reader->forget_process(process);
      }
      process.texts = {};
    }
  }

  Run run_;
  std::vector<std::unique_ptr<RecordReader>> readers_;
  std::array<RecordReader*, kRecordTypes> reader_of_{};
};

}  // namespace

ReaderKind::ReaderKind(std::vector<RecordType> types, Make make)
    : types(std::move(types)), make(make) {
  reader_kinds().push_back(this);
}

int64_t ingest_journal(const Path& journal, ReportWriter& report, const JournalEnd& wait_for_end) {
  JournalReader reader(journal);
  Ingest ingest(report);
  std::optional<std::string> end;
  while (true) {
    while (const auto block = reader.next_block(end.has_value())) {
      ingest.read_block(*block);
    }
    if (end) {
      break;
    }
    end = wait_for_end();
  }
  ingest.finish(reader.damaged_blocks(), *end);
  return reader.damaged_blocks();
}

Path recover_report(const Path& journal) {
  if (JournalReader(journal).is_being_written()) {
    fail("{} is still being recorded. Its report comes when the program or the window ends.",
         journal.string());
  }
  const bool is_ours = journal.string().ends_with(text("{}{}", kReportSuffix, kJournalSuffix));
  Path path = is_ours ? Path(journal).replace_extension()
                      : Path(journal.string() + std::string(kReportSuffix));
  const bool is_beside = access(std::filesystem::absolute(path).parent_path().c_str(), W_OK) == 0;
  if (!is_beside) {
    static const ScratchFolder until_exit;
    path = until_exit.path() /
           text("{}-{}", std::hash<std::string>()(journal), path.filename().string());
  }
  ReportWriter report;
  const int64_t damaged_blocks = ingest_journal(journal, report, [] { return ""; });
  report.finish(path);
  if (damaged_blocks > 0) {
    notice("{} is damaged: {} of its blocks could not be read. It is kept.", journal.string(),
           damaged_blocks);
  } else if (is_ours && is_beside) {
    std::filesystem::remove(journal);
  }
  return path;
}

}  // namespace warpglass
