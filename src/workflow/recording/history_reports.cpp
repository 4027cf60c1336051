#include "workflow/recording/history_reports.hpp"

#include "base/error.hpp"
#include "report/ingest/ingest.hpp"

namespace warpglass {

HistoryReports::HistoryReports(ReportOutput output)
    : output_(std::move(output)), names_(output_.pattern, output_.overwrites, false) {
  claim_next();
  const std::string name = without_report_suffix(Path(journal_path_).replace_extension());
  window_pattern_ = literal_pattern(name) + ".trace%i";
}

// An empty journal is that of a program which never ran.
HistoryReports::~HistoryReports() {
  tasks_.wait();
  if (journal_ && !is_saved_) {
    unlink(journal_path_.c_str());
  }
}

void HistoryReports::claim_next() {
  journal_ = names_.claim(++number_, getpid());
  journal_path_ = journal_->path();
  is_saved_ = false;
}

// The old journal stays until the new one is whole.
void HistoryReports::save(std::string_view batches) {
  // A job's script may have deleted the folder.
  std::error_code ignored;
  std::filesystem::create_directories(journal_path_.parent_path(), ignored);
  if (!journal_) {
    claim_next();
  }
  const Path partial = journal_path_.string() + ".partial";
  std::filesystem::remove(partial, ignored);
  auto journal = JournalWriter::create(partial, false);
  if (!journal || !journal->append(batches) ||
      rename(partial.c_str(), journal_path_.c_str()) != 0) {
    const std::string reason = system_error_text();
    std::filesystem::remove(partial, ignored);
    fail("cannot write {}: {}.", journal_path_.string(), reason);
  }
  journal_ = std::move(journal);
  is_saved_ = true;
}

Path HistoryReports::report(std::string_view batches) {
  save(batches);
  Path path = Path(journal_path_).replace_extension();
  ReportWriter writer;
  ingest_journal(journal_path_, writer);
  writer.finish(path);
  unlink(journal_path_.c_str());
  journal_.reset();
  return path;
}

void HistoryReports::report_and_answer(std::string_view batches, const SessionRequest* request) {
  try {
    const Path path = report(batches);
    if (request != nullptr) {
      request->answer({false, std::filesystem::absolute(path)});
    } else if (output_.on_report) {
      output_.on_report(path);
    }
  } catch (const std::exception& error) {
    if (request != nullptr) {
      request->answer({true, error.what()});
    } else {
      lost_a_report_ = true;
      notice("{}", error.what());
    }
  }
}

WatchOutlet HistoryReports::outlet() {
  return {.save =
              [this](std::string batches) {
                // A disk that hangs must not make copies pile up.
                if (is_saving_.exchange(true)) {
                  return;
                }
                tasks_.add([this, batches = std::move(batches)] {
                  try {
                    save(batches);
                  } catch (const std::exception& error) {
                    if (!std::exchange(has_told_of_failure_, true)) {
                      notice("{} The history is still kept in memory.", error.what());
                    }
                  }
                  is_saving_ = false;
                });
              },
          .report =
              [this](std::string batches, std::shared_ptr<SessionRequest> request) {
                tasks_.add([this, batches = std::move(batches), request = std::move(request)] {
                  report_and_answer(batches, request.get());
                });
              },
          .drain = [this] { tasks_.wait(); }};
}

}  // namespace warpglass
