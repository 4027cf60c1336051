// The reports that a server offers. A request can name one of these and no other file.
#pragma once

#include "ui/server/viewed_report.hpp"

namespace warpglass {

// Opens a report, or whatever can be made into one.
using ReportOpener = std::function<std::unique_ptr<Report>(const Path&)>;

constexpr int64_t kLargestUploadBytes = int64_t{8} << 30;

class Catalog {
 public:
  struct Entry {
    std::string key;  // The file's name, made unique. Links use it.
    Path path;
  };

  explicit Catalog(ReportOpener opener, ViewOptions options = {})
      : opener_(std::move(opener)), options_(std::move(options)) {}

  // Offers a file, to be opened on first use, and returns its key.
  std::string add(const Path& path);
  // Asked for more files whenever the list is read.
  void watch(std::function<std::vector<Path>()> lister) { lister_ = std::move(lister); }
  bool is_watching() const { return lister_ != nullptr; }

  // Where to put a file that was dropped on the page. It is removed when the server ends.
  Path place_for_upload(const std::string& name);
  // Offers it if it opens, and otherwise removes it and fails.
  std::string add_upload(const Path& path);

  std::vector<Entry> entries();
  // Both throw UsageError for a key that is not offered.
  Path path_of(const std::string& key);
  // Opens it anew if the file was replaced.
  std::shared_ptr<ViewedReport> open(const std::string& key);

 private:
  struct Slot {
    Entry entry;
    std::filesystem::file_time_type written;
    std::shared_ptr<ViewedReport> opened;
    // Held while the file opens, which for an import can take minutes.
    std::shared_ptr<std::mutex> opening = std::make_shared<std::mutex>();
  };

  // With the mutex held.
  Slot& find_slot(const std::string& key);
  // Counts as a use of it.
  Slot use_slot(const std::string& key);

  ReportOpener opener_;
  ViewOptions options_;
  std::function<std::vector<Path>()> lister_;
  std::mutex mutex_;
  ScratchFolder uploads_;
  size_t upload_count_ = 0;
  std::vector<Slot> slots_;
  std::vector<std::string> used_;  // The keys of the reports that stay open, the latest last.
};

}  // namespace warpglass
