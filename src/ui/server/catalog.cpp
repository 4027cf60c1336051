#include "ui/server/catalog.hpp"

#include <ranges>

#include "base/error.hpp"
#include "report/store/engine_text.hpp"
#include "report/store/schema.hpp"

namespace warpglass {
namespace {

// Each holds its index and its analysis in memory.
constexpr size_t kMostOpenReports = 4;

std::optional<std::filesystem::file_time_type> written_at(const Path& path) {
  std::error_code missing;
  const auto time = std::filesystem::last_write_time(path, missing);
  return missing ? std::nullopt : std::optional(time);
}

}  // namespace

std::string Catalog::add(const Path& path) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(slots_, path, [](auto& slot) { return slot.entry.path; });
  if (known != slots_.end()) {
    return known->entry.key;
  }
  // A key comes back from the browser, which would not keep other bytes.
  const std::string name =
      as_utf8((path.extension() == kReportSuffix ? path.stem() : path.filename()).string());
  std::string key = name;
  const auto is_taken = [&](const Slot& slot) { return slot.entry.key == key; };
  for (int copy = 2; std::ranges::any_of(slots_, is_taken); ++copy) {
    key = text("{} ({})", name, copy);
  }
  slots_.push_back({{key, path}});
  return key;
}

Path Catalog::place_for_upload(const std::string& name) {
  const Path file = Path(name).filename();
  if (file.empty() || file.string().starts_with('.')) {
    fail<UsageError>("a dropped file needs a name that does not begin with a dot.");
  }
  const std::lock_guard lock(mutex_);
  const Path folder = uploads_.path() / std::to_string(upload_count_++);
  std::filesystem::create_directory(folder);
  return folder / file;
}

std::string Catalog::add_upload(const Path& path) {
  std::string key = add(path);
  try {
    open(key);
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    std::erase_if(slots_, [&](const Slot& slot) { return slot.entry.key == key; });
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

std::vector<Catalog::Entry> Catalog::entries() {
  const std::vector<Path> listed = lister_ ? lister_() : std::vector<Path>();
  for (const Path& path : listed) {
    add(path);
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(slots_, [&](const Slot& slot) {
    // What has only a journal is listed under the name of its future report.
    return lister_ && !slot.opened && !written_at(slot.entry.path) &&
           std::ranges::count(listed, slot.entry.path) == 0;
  });
  const auto entries = std::views::transform(slots_, &Slot::entry);
  return {entries.begin(), entries.end()};
}

Catalog::Slot& Catalog::find_slot(const std::string& key) {
  const auto slot = std::ranges::find(slots_, key, [](auto& each) { return each.entry.key; });
  if (slot == slots_.end()) {
    fail<UsageError>("this viewer offers no report named \"{}\". Choose one under Reports.", key);
  }
  return *slot;
}

Path Catalog::path_of(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return find_slot(key).entry.path;
}

Catalog::Slot Catalog::use_slot(const std::string& key) {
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

std::shared_ptr<ViewedReport> Catalog::open(const std::string& key) {
  // A file that has gone is still shown as it was.
  const auto is_current = [](const Slot& slot) {
    return slot.opened && written_at(slot.entry.path).value_or(slot.written) == slot.written;
  };
  if (const Slot slot = use_slot(key); is_current(slot)) {
    return slot.opened;
  }
  // The slot goes if its file does, perhaps in the middle of this.
  const auto opening = use_slot(key).opening;
  const std::lock_guard only_opener(*opening);
  Slot slot = use_slot(key);
  if (!is_current(slot)) {
    std::unique_ptr<Report> report = opener_(slot.entry.path);
    // The opener may have completed the name.
    slot.entry.path = written_at(slot.entry.path) ? slot.entry.path : report->path();
    slot.written = written_at(slot.entry.path).value_or(slot.written);
    slot.opened = std::make_shared<ViewedReport>(std::move(report), options_);
    const std::lock_guard lock(mutex_);
    find_slot(key) = slot;
  }
  return slot.opened;
}

}  // namespace warpglass
