#include "ui/server/catalog.hpp"

#include <ranges>

#include "base/error.hpp"
#include "base/projections.hpp"
#include "report/store/engine_text.hpp"
#include "report/store/schema.hpp"
#include "workflow/jobs/job.hpp"
#include "workflow/jobs/report_argument.hpp"

namespace warpglass {
namespace {

// Each holds its index and its analysis in memory.
constexpr size_t kMostOpenReports = 4;

// The last `depth` parts of a path, without a report's suffix.
std::string ending_of(const Path& path, size_t depth = 1) {
  Path whole = std::filesystem::absolute(path).lexically_normal();
  whole = whole.has_filename() ? whole : whole.parent_path();
  Path ending = whole.extension() == kReportSuffix ? whole.stem() : whole.filename();
  for (whole = whole.parent_path(); depth > 1 && whole.has_filename(); --depth) {
    ending = whole.filename() / ending;
    whole = whole.parent_path();
  }
  return ending;
}

struct Run {
  Path name;
  Words sources;
  std::string file;  // For open_report.
};

// The runs of a folder, or of files that were named together.
std::vector<Run> runs_in(const Words& group) {
  const Words files = group.empty() ? Words() : runs_of(group);
  if (files.size() == 1 && files_of(group).size() > 1) {
    return {{report_name(Report(files[0])), group, files[0]}};
  }
  return vector_of(files, [](const std::string& file) { return Run{file, {file}, file}; });
}

// The shortest ending of its path that no other run has.
std::string distinct_name(const Run& run, const std::vector<Run>& runs) {
  const auto is_shared = [&](size_t depth) {
    return std::ranges::any_of(runs, [&](const Run& other) {
      return ending_of(other.name, depth) == ending_of(run.name, depth) &&
             ending_of(other.name, SIZE_MAX) != ending_of(run.name, SIZE_MAX);
    });
  };
  size_t depth = 1;
  while (is_shared(depth)) {
    ++depth;
  }
  return ending_of(run.name, depth);
}

}  // namespace

std::string ReportCatalog::add(const std::string& name, const Words& sources) {
  const std::lock_guard lock(mutex_);
  const auto known =
      std::ranges::find(slots_, sources, [](auto& slot) { return slot.entry.sources; });
  if (known != slots_.end()) {
    return known->entry.key;
  }
  // A key comes back from the browser, which would not keep other bytes.
  std::string key = as_utf8(name);
  const auto is_taken = [&](const Slot& slot) { return slot.entry.key == key; };
  for (int copy = 2; std::ranges::any_of(slots_, is_taken); ++copy) {
    key = text("{} ({})", as_utf8(name), copy);
  }
  slots_.push_back({{key, sources}});
  return key;
}

void ReportCatalog::add_runs(const Words& arguments) {
  Words files;
  std::ranges::remove_copy_if(arguments, std::back_inserter(files), names_a_folder);
  std::vector<Run> runs = runs_in(files);
  for (const std::string& folder : std::views::filter(arguments, names_a_folder)) {
    std::ranges::move(runs_in({folder}), std::back_inserter(runs));
  }
  for (const Run& run : runs) {
    std::unique_ptr<Report> report = open_for_viewing({run.file}, options_.selection);
    // The file's name may have been completed.
    const Words sources = run.sources[0] == run.file ? Words{report_name(*report)} : run.sources;
    keep_open(add(distinct_name(run, runs), sources), version_of(sources), std::move(report));
  }
}

std::string ReportCatalog::add_opened(const Path& name, const Words& sources,
                                      std::unique_ptr<Report> report) {
  std::string key = add(ending_of(name), sources);
  keep_open(key, version_of(sources), std::move(report));
  return key;
}

void ReportCatalog::remove(const std::string& key) {
  const std::lock_guard lock(mutex_);
  std::erase_if(slots_, [&](const Slot& slot) { return slot.entry.key == key; });
}

std::optional<std::string> ReportCatalog::join_ranks(const Words& keys, const std::string& name) {
  Words files;
  for (const std::string& key : keys) {
    std::ranges::copy(sources_of(key), std::back_inserter(files));
  }
  const std::vector<Run> runs = runs_in(files);
  if (keys.size() < 2 || runs.size() > 1) {
    return std::nullopt;
  }
  std::string joined = add_opened(name.empty() ? runs[0].name : Path(name), files,
                                  open_for_viewing({runs[0].file}, options_.selection));
  std::ranges::for_each(keys, [this](const std::string& key) { remove(key); });
  return joined;
}

Path ReportCatalog::place_for_upload(const std::string& name) {
  const Path file = Path(name).filename();
  if (file.empty() || file.string().starts_with('.')) {
    fail<UsageError>("a dropped file needs a name that does not begin with a dot.");
  }
  const std::lock_guard lock(mutex_);
  const Path folder = uploads_.path() / std::to_string(upload_count_++);
  std::filesystem::create_directory(folder);
  return folder / file;
}

std::string ReportCatalog::add_upload(const Path& path) {
  std::string key = add(ending_of(path), {path});
  try {
    open(key);
  } catch (const std::exception& error) {
    remove(key);
    std::filesystem::remove_all(path.parent_path());
    // The user knows the file by its own name.
    std::string message = error.what();
    const std::string folder = (path.parent_path() / "").string();
    for (size_t at = 0; (at = message.find(folder)) != std::string::npos;) {
      message.erase(at, folder.size());
    }
    throw Error(message);
  }
  return key;
}

std::vector<ReportCatalog::Entry> ReportCatalog::entries() {
  const std::vector<Path> listed = lister_ ? lister_() : std::vector<Path>();
  for (const Path& path : listed) {
    add(ending_of(path), {path});
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(slots_, [&](const Slot& slot) {
    // What has only a journal is listed under the name of its future report.
    return lister_ && !slot.opened && !std::filesystem::exists(slot.entry.sources[0]) &&
           std::ranges::count(listed, Path(slot.entry.sources[0])) == 0;
  });
  const auto entries = std::views::transform(slots_, &Slot::entry);
  return {entries.begin(), entries.end()};
}

ReportCatalog::Slot& ReportCatalog::find_slot(const std::string& key) {
  const auto slot = std::ranges::find(slots_, key, [](auto& each) { return each.entry.key; });
  if (slot == slots_.end()) {
    fail<UsageError>("this viewer offers no report named \"{}\". Choose one under Reports.", key);
  }
  return *slot;
}

Words ReportCatalog::sources_of(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return find_slot(key).entry.sources;
}

ReportCatalog::Slot ReportCatalog::use_slot(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const Slot& slot = find_slot(key);
  std::erase(used_, key);
  used_.push_back(key);
  if (used_.size() > kMostOpenReports) {
    for (Slot& other : slots_) {
      other.opened = other.entry.key == used_.front() ? nullptr : other.opened;
    }
    used_.erase(used_.begin());
  }
  return slot;
}

std::shared_ptr<ViewedReport> ReportCatalog::keep_open(const std::string& key,
                                                       const FileVersion& version,
                                                       std::unique_ptr<Report> report) {
  auto opened =
      std::make_shared<ViewedReport>(std::move(report), use_slot(key).entry.sources, options_);
  const std::lock_guard lock(mutex_);
  Slot& slot = find_slot(key);
  slot.version = version;
  return slot.opened = std::move(opened);
}

std::shared_ptr<ViewedReport> ReportCatalog::open(const std::string& key) {
  // A file that has gone is still shown as it was.
  const auto is_current = [](const Slot& slot) {
    const FileVersion version = version_of(slot.entry.sources);
    return slot.opened && (version == slot.version || version == FileVersion());
  };
  if (const Slot slot = use_slot(key); is_current(slot)) {
    return slot.opened;
  }
  // The slot goes if its file does, perhaps in the middle of this.
  const auto opening = use_slot(key).opening;
  const std::lock_guard only_opener(*opening);
  const Slot slot = use_slot(key);
  if (is_current(slot)) {
    return slot.opened;
  }
  // Taken first, so that a file which is replaced meanwhile is opened once more.
  const FileVersion version = version_of(slot.entry.sources);
  return keep_open(key, version, open_for_viewing(slot.entry.sources, options_.selection));
}

}  // namespace warpglass
