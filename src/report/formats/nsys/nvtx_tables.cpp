// NVTX ranges and marks, with their payloads.
#include "base/error.hpp"
#include "report/formats/nsys/binary_payloads.hpp"
#include "report/formats/nsys/source.hpp"
#include "report/formats/operator_texts.hpp"

namespace warpglass::nsys {

void read_nvtx_tables(Source& source) {
  const std::string columns =
      "start end eventType globalTid text? textId? domainId? category? color? endGlobalTid? "
      "jsonText? uint64Value? int64Value? doubleValue? uint32Value? int32Value? floatValue? "
      "jsonTextId? binaryData?";
  const BinaryPayloads schemas(source.file);
  OperatorTextReader operators(source.timeline);
  bool lacks_sizes = false;
  const auto text_of = [&](Row row) {
    return row.text(4).empty() ? source.string_at(row, 5) : row.text(4);
  };
  // By pid, domain and category; category -1 is the domain's own name.
  std::map<std::array<int64_t, 3>, std::string> names;
  const auto name_of = [&](Row row, int64_t category) -> std::string& {
    return names[{pid_of(row.maybe(3).value_or(0)), row.maybe(6).value_or(0), category}];
  };
  source.file.read("NVTX_EVENTS", columns, [&](Row row) {
    const int64_t type = row.integer(2);
    if (type == kDomain || type == kCategory) {
      name_of(row, type == kDomain ? -1 : row.maybe(7).value_or(0)) = text_of(row);
    } else if (type == kThreadName) {
      const int64_t global_tid = row.maybe(3).value_or(0);
      source.thread_of(global_tid).name = text_of(row);
      if (const auto rank = number_after(text_of(row), "MPI Rank ")) {
        source.timeline.process(pid_of(global_tid)).rank = rank;
      }
    }
  });
  source.file.read("NVTX_EVENTS", columns, [&](Row row) {
    const int64_t type = row.integer(2);
    const bool is_mark = type == kMark || type == kImportedMark;
    const bool nests = type == kPushPop || type == kImportedPushPop;
    if (!is_mark && !nests && type != kStartEnd && type != kImportedStartEnd) {
      return;
    }
    const auto domain = static_cast<int32_t>(row.maybe(6).value_or(0));
    const int64_t category = row.maybe(7).value_or(0);
    // A trimmed file may have lost the events that gave the names.
    if (domain != 0 && name_of(row, -1).empty()) {
      name_of(row, -1) = text_of(row).starts_with("nccl") ? "NCCL" : text("domain {}", domain);
    }
    if (category != 0 && name_of(row, category).empty()) {
      name_of(row, category) = std::to_string(category);
    }
    const auto label_id = static_cast<int32_t>(
        source.timeline.writer.range_label({name_of(row, -1), text_of(row),
                                            is_mark ? RangeStyle::kMark
                                            : nests ? RangeStyle::kPushPop
                                                    : RangeStyle::kStartEnd,
                                            name_of(row, category), row.maybe(8)}));
    std::string value = schemas.decode(domain, row.text(18));
    for (int column = 10; column <= 17 && value.empty(); ++column) {
      value = column == 17 ? source.string_at(row, column) : row.text(column);
    }
    lacks_sizes =
        lacks_sizes || (value.empty() && !schemas.is_empty() &&
                        (text_of(row) == "ncclSend" || text_of(row).starts_with("ncclAll")));
    const uint32_t payload = source.timeline.payload(std::move(value));
    ImportedThread& thread = source.thread_of(row.maybe(3).value_or(0));
    if (is_mark) {
      thread.marks.push_back({time_at(row, 0), label_id, payload});
      return;
    }
    const auto [start_ns, end_ns] = times_of(row);
    thread.ranges.push_back(
        {.start_ns = start_ns,
         .end_ns = end_ns,
         .label_id = label_id,
         .nesting = nests ? domain : ImportedRange::kStartEnd,
         .payload = payload,
         .end_thread_id =
             static_cast<int32_t>(row.maybe(9) ? source.thread_of(row.integer(9)).id : 0),
         .operator_kind = nests ? operators.nvtx_range(name_of(row, -1), text_of(row)) : 0});
  });
  if (lacks_sizes) {
    source.timeline.run.notices.emplace_back(
        "The file lacks the sizes and communicators of NCCL's calls. nsys exports them with "
        "--include-blobs=true.");
  }
}

}  // namespace warpglass::nsys
