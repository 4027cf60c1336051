// The reports that a server offers. A request can name one of these and no other file.
#pragma once

#include "ui/server/file_version.hpp"
#include "ui/server/viewed_report.hpp"

namespace warpglass {

constexpr int64_t kLargestUploadBytes = int64_t{8} << 30;

class ReportCatalog {
 public:
  struct Entry {
    std::string key;  // As much of its path as tells it from the others. Links use it.
    Words sources;    // A file, or the folder or the files of a job.
  };

  explicit ReportCatalog(ViewOptions options = {}) : options_(std::move(options)) {}

  // Opens and offers each run of the arguments: a file, or the ranks of a job as one.
  void add_runs(const Words& arguments);
  // Offers a report that is open already, and returns its key.
  std::string add_opened(const Path& name, const Words& sources, std::unique_ptr<Report> report);
  // Asked for more files whenever the list is read. They are opened on first use.
  void watch(std::function<std::vector<Path>()> lister) { lister_ = std::move(lister); }
  bool is_watching() const { return lister_ != nullptr; }

  // Where to put a file that was dropped on the page. It is removed when the server ends.
  Path place_for_upload(const std::string& name);
  // Offers it if it opens, and otherwise removes it and fails.
  std::string add_upload(const Path& path);
  // Where these are the ranks of one job, offers that in their place and returns its key.
  std::optional<std::string> join_ranks(const Words& keys, const std::string& name);

  std::vector<Entry> entries();
  // Both throw UsageError for a key that is not offered.
  Words sources_of(const std::string& key);
  // Opens it anew if any of its files was replaced.
  std::shared_ptr<ViewedReport> open(const std::string& key);

 private:
  struct Slot {
    Entry entry;
    FileVersion version;
    std::shared_ptr<ViewedReport> opened;
    // Held while the file opens, which for an import can take minutes.
    std::shared_ptr<std::mutex> opening = std::make_shared<std::mutex>();
  };

  // Returns the key, which is that of an earlier entry with the same sources if there is one.
  std::string add(const std::string& name, const Words& sources);
  std::shared_ptr<ViewedReport> keep_open(const std::string& key, const FileVersion& version,
                                          std::unique_ptr<Report> report);
  void remove(const std::string& key);
  // With the mutex held.
  Slot& find_slot(const std::string& key);
  // Counts as a use of it.
  Slot use_slot(const std::string& key);

  ViewOptions options_;
  std::function<std::vector<Path>()> lister_;
  std::mutex mutex_;
  ScratchFolder uploads_;
  size_t upload_count_ = 0;
  std::vector<Slot> slots_;
  std::vector<std::string> used_;  // The keys of the reports that stay open, the latest last.
};

}  // namespace warpglass
