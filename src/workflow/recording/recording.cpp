#include "workflow/recording/recording.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "record/recorder/spare_cores.hpp"
#include "report/ingest/ingest.hpp"
#include "report/store/engine_text.hpp"
#include "workflow/recording/report_name.hpp"

namespace warpglass {
namespace {

constexpr auto kIngestPause = std::chrono::milliseconds(50);
// The journal is safe on disk, so ingest waits while it would take a core from the program.
constexpr auto kCrowdedPause = std::chrono::milliseconds(500);
// The first try lasts as long as the program, and each later one only as long as the journal takes.
constexpr int kMostTries = 3;

// A journal that can be read to its end even if somebody deletes it.
class HeldJournal {
 public:
  explicit HeldJournal(Path name)
      : name_(std::move(name)), file_(open(name_.c_str(), O_RDONLY | O_CLOEXEC)) {}

  const Path& name() const { return name_; }
  Path content() const { return file_ ? Path(text("/proc/self/fd/{}", file_.get())) : name_; }

  bool has_its_name() const {
    std::error_code missing;
    return std::filesystem::equivalent(name_, content(), missing);
  }

  // The name may be another recording's by now.
  void remove() const {
    if (has_its_name()) {
      std::filesystem::remove(name_);
    }
  }

 private:
  Path name_;
  FileDescriptor file_;
};

// Turns journals into reports, one after the other, on a thread that follows each as it grows.
class ReportBuilder {
 public:
  ReportBuilder(const ReportOutput& output, SessionServer* session)
      : output_(output), session_(session) {}
  ReportBuilder(const ReportBuilder&) = delete;
  ReportBuilder& operator=(const ReportBuilder&) = delete;
  ~ReportBuilder() { finish(true); }

  void add(uint32_t window, const Path& journal) {
    const std::lock_guard lock(mutex_);
    journals_.push_back({window, HeldJournal(journal)});
    // Started here, it inherits the recorder's blocked signals.
    if (!thread_.joinable()) {
      thread_ = std::thread([this] { build_all(); });
    }
    changed_.notify_all();
  }

  void end(uint32_t window, std::string failure, std::unique_ptr<JournalWriter> writer) {
    const std::lock_guard lock(mutex_);
    Journal& journal = *std::ranges::find(journals_, window, &Journal::window);
    journal.writer = std::move(writer);
    journal.end = std::move(failure);
    changed_.notify_all();
  }

  // `is_abandoned` means that the program never ran, so unfinished journals are of no use.
  Recorded finish(bool is_abandoned) {
    {
      const std::lock_guard lock(mutex_);
      is_last_added_ = true;
      is_abandoned_ = is_abandoned;
      changed_.notify_all();
    }
    if (thread_.joinable()) {
      thread_.join();
    }
    return recorded_;
  }

 private:
  struct Journal {
    uint32_t window;  // One whose journal could not be made is left out.
    HeldJournal file;
    std::optional<std::string> end;
    std::unique_ptr<JournalWriter> writer;  // Its lock keeps readers from building the report too.
  };
  struct Abandoned {};

  void build_all() {
    for (size_t index = 0;; ++index) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return index < journals_.size() || is_last_added_; });
      if (index == journals_.size()) {
        return;
      }
      const HeldJournal journal = std::move(journals_[index].file);
      lock.unlock();
      try {
        build(index, journal);
      } catch (const Abandoned&) {
        journal.remove();
      } catch (const std::exception& error) {
        recorded_.lost_a_report = true;
        notice("{}", error.what());
        tell_session(index, {true, error.what()});
        if (journal.has_its_name()) {
          notice("the recording is safe in {}. Name it to any reading command to build its report.",
                 journal.name().string());
        }
      }
      lock.lock();
      journals_[index].writer.reset();
    }
  }

  // False if the folder in which it was being built was deleted, as a cleaner of TMPDIR does.
  // That may be why the writer cannot even be set up, so only the last try fails for this.
  bool try_writing(size_t index, const HeldJournal& journal, const Path& path, bool is_last) {
    std::optional<ReportWriter> report;
    SpareCores cores;
    try {
      ingest_journal(journal.content(), report.emplace(output_.extended), [&] {
        for (auto pause = kIngestPause;; pause = kCrowdedPause) {
          std::optional<std::string> end = wait_for_end(index, pause);
          if (end || cores.have_room()) {
            return end;
          }
        }
      });
      if (std::error_code ignored; !journal.has_its_name()) {
        std::filesystem::create_directories(path.parent_path(), ignored);
      }
      report->finish(path);
    } catch (const Error&) {
      if (report ? !report->was_deleted() : is_last) {
        throw;
      }
      return false;
    }
    return true;
  }

  // An older report of that name stays until the new one is whole.
  void build(size_t index, const HeldJournal& journal) {
    const Path path = output_.extended.value_or(Path(journal.name()).replace_extension());
    for (int tries = 1; !try_writing(index, journal, path, tries == kMostTries); ++tries) {
      if (tries == kMostTries) {
        fail(
            "the report was deleted while it was built. Set TMPDIR to a folder that nothing "
            "empties.");
      }
      // A job's script may have deleted TMPDIR itself.
      mkdir(engine_scratch_parent().c_str(), S_IRWXU);
    }
    journal.remove();
    recorded_.reports.push_back(path);
    if (output_.on_report) {
      output_.on_report(path);
    }
    tell_session(index, {false, std::filesystem::absolute(path)});
  }

  std::optional<std::string> wait_for_end(size_t index, std::chrono::milliseconds pause) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, pause, [&] { return journals_[index].end || is_abandoned_; });
    if (!journals_[index].end && is_abandoned_) {
      throw Abandoned{};
    }
    return journals_[index].end;
  }

  void tell_session(size_t index, const SessionReply& reply) {
    if (session_ != nullptr) {
      const std::lock_guard lock(mutex_);
      session_->window_ended(journals_[index].window, reply);
    }
  }

  const ReportOutput& output_;
  SessionServer* session_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Journal> journals_;
  bool is_last_added_ = false;
  bool is_abandoned_ = false;
  Recorded recorded_;
  std::thread thread_;
};

}  // namespace

Recorded record_reports(const RecordingPlan& plan, const ReportOutput& output,
                        const JournalSource& source) {
  ReportNames names(output.pattern, output.overwrites, plan.capture.windows > 1);
  ReportBuilder builder(output, plan.session.get());
  std::optional<Path> first_report = output.extended;
  const JournalOutlet outlet{
      .create =
          [&](uint32_t window, int pid) {
            auto journal =
                first_report ? names.claim_further_run(*first_report) : names.claim(window, pid);
            if (output.keeps_one_window && !first_report) {
              first_report = Path(journal->path()).replace_extension();
            }
            builder.add(window, journal->path());
            if (output.on_journal) {
              output.on_journal(journal->path());
            }
            return journal;
          },
      .finished =
          [&](uint32_t window, std::string failure, std::unique_ptr<JournalWriter> writer) {
            builder.end(window, std::move(failure), std::move(writer));
          },
      .drain = [&] { builder.finish(false); },
  };
  const ProgramEnd end = source(plan, outlet);
  Recorded recorded = builder.finish(false);
  recorded.end = end;
  return recorded;
}

int end_like_program(const Recorded& recorded) {
  const ProgramEnd& end = recorded.end;
  if (end.signal == 0 || end.was_shut_down) {
    const int status = end.was_shut_down ? 0 : end.exit_code;
    return status == 0 && recorded.lost_a_report ? 1 : status;
  }
  std::fflush(nullptr);
  // The core that matters is the program's.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(end.signal, SIG_DFL);
  std::raise(end.signal);
  return end.shell_status();
}

}  // namespace warpglass
