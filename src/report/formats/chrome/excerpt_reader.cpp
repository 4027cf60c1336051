#include "report/formats/chrome/excerpt_reader.hpp"

#include "base/error.hpp"
#include "report/formats/chrome/metadata.hpp"
#include "report/formats/imported_times.hpp"

namespace warpglass {
namespace {

int64_t required_number(std::string_view key, std::string_view word) {
  const std::optional<int64_t> value = integer_of(word);
  if (!value || *value < -kFurthestNs || *value > kFurthestNs) {
    fail("the excerpt's `{}` is \"{:.40}\" where a time or a step belongs", key, word);
  }
  return *value;
}

}  // namespace

void ExcerptReader::add_step(const ChromeEvent& event, Id process_id) {
  const auto word = [&](const char* key) { return std::string(event.argument(key)); };
  const auto number = [&](const char* key) { return required_number(key, event.argument(key)); };
  excerpt_.steps.push_back({process_id, number("number"), number("start_ns"), number("end_ns"),
                            number("host_start_ns"), number("host_end_ns"), word("kind"),
                            word("sort"), word("name"), word("found_by")});
}

void ExcerptReader::write(const ChromeMetadata& metadata, ImportedRun& run, ReportWriter& report) {
  excerpt_.part = metadata_at(metadata, "warpglass/part/name");
  const bool was_cut_to_fit = metadata.contains("warpglass/excerpt");
  if (!excerpt_.part.empty()) {
    const auto time = [&](const char* key) {
      return required_number(key, metadata_at(metadata, text("warpglass/part/{}", key)));
    };
    excerpt_.start_ns = time("start_ns");
    excerpt_.end_ns = time("end_ns");
    excerpt_.host_start_ns = time("host_start_ns");
    run.lacks_calls = was_cut_to_fit;
  }
  if (!excerpt_.part.empty() || was_cut_to_fit) {
    write_excerpt(excerpt_, run, report);
  }
}

}  // namespace warpglass
