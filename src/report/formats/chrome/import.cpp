// Reads the traces of PyTorch's profiler, from 2021's capitalised categories to today's, for CUDA
// and ROCm, and those of XLA. Our own Chrome export uses the same categories, with a few more
// arguments.
#include "report/formats/import.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"
#include "report/formats/chrome/arguments.hpp"
#include "report/formats/chrome/excerpt_reader.hpp"
#include "report/formats/chrome/metadata.hpp"
#include "report/formats/chrome/pytorch_names.hpp"
#include "report/formats/chrome/rank_labels.hpp"
#include "report/formats/chrome/xla_events.hpp"
#include "report/operators/work_arguments.hpp"

namespace warpglass {
namespace {

using Event = const ChromeEvent&;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

class ChromeImport {
 public:
  explicit ChromeImport(ReportWriter& report) : report_(report), timeline_(report) {}

  ImportedExtent run(const Path& source) {
    const ChromeMetadata metadata = read_chrome_events(source, [&](Event event) { add(event); });
    if (timeline_.processes.empty() && timeline_.ops.empty() &&
        !metadata.contains("warpglass/duration_ns")) {
      fail("{} holds no events with a time. Check that the profiler's schedule had an active step.",
           source.string());
    }
    for (auto& [key, begun] : begun_) {
      for (const auto& [thread, range] : begun) {
        thread->ranges.push_back(range);
      }
    }
    timeline_.run.command = source.filename().string();
    timeline_.run.source = xla_.has_gpus() ? "xla" : "pytorch";
    add_chrome_metadata(metadata, timeline_);
    for (const auto& [pid, rank] : ranks_of_labels(labelled_)) {
      timeline_.process(pid).rank = rank;
    }
    name_tracks();
    note_what_is_missing();
    excerpt_.write(metadata, timeline_.run, report_);
    timeline_.write(source);
    return timeline_.run.lacks_calls ? ImportedExtent::kWholeInItsSteps : ImportedExtent::kEven;
  }

 private:
  void add(Event event) {
    if (event.phase == 'M') {
      if (event.name == "process_name" || event.name == "thread_name") {
        track_names_[{process_of(event),
                      event.name == "thread_name" ? track(event.tid) : kAbsent}] =
            event.argument("name");
      }
      if (event.name == "process_name") {
        xla_.name_process(event.pid, event.argument("name"));
      }
      if (event.name == kWholeStepEvent) {
        excerpt_.add_step(event, timeline_.process(process_of(event)).id);
      }
    } else if (std::string_view("XBEbeiIC").find(event.phase) == std::string_view::npos) {
      return;
    } else if (!event.time_ns) {
      fail("the event \"{:.60}\" has no `ts`", event.name);
    } else if (event.phase == 'X') {
      add_span(event);
    } else if (event.phase == 'C') {
      add_counter(event);
    } else if (event.phase == 'i' || event.phase == 'I') {
      add_instant(event);
    } else {
      add_half(event);
    }
  }

  int64_t end_of(Event event) {
    if (!event.duration_ns) {
      fail("the event \"{:.60}\" has no `dur`", event.name);
    }
    // PyTorch gives a negative length to what was still running when it stopped.
    const bool is_unfinished = *event.duration_ns < 0 ||
                               (!event.arguments.empty() && event.arguments[0].key == "unfinished");
    negative_lengths_ += *event.duration_ns < 0 ? 1 : 0;
    return is_unfinished ? kAbsent : *event.time_ns + *event.duration_ns;
  }

  void add_span(Event event) {
    const std::string_view category = event.category;
    if (category.empty() && xla_.is_on_gpu(event)) {
      xla_.add_gpu_work(event, end_of(event));
    } else if (category.empty() && xla_.is_call(event)) {
      thread_of(event).calls.push_back(xla_.call_of(event, end_of(event)));
    } else if (is_one_of(category, {"cuda_runtime", "cuda_driver", "Runtime", "call"})) {
      add_call(event);
    } else if (is_one_of(category, {"kernel", "Kernel"})) {
      add_kernel(event);
    } else if (is_one_of(category, {"gpu_memcpy", "Memcpy", "gpu_memset", "Memset"})) {
      MemoryOp memory = describe_memory_op(event.name, category.ends_with("set"));
      memory.bytes = size_of(event, "bytes");
      memory.source_device = number(event, "fromDevice");
      memory.target_device = number(event, "toDevice");
      timeline_.add_memory_op(op_of(event), memory);
    } else if (category == "gpu_graph") {
      ImportedOp op = op_of(event);
      op.type = ImportedOp::Type::kGraph;
      op.detail = number(event, "graph id").value_or(0);
      timeline_.ops.push_back(op);
    } else if (category == "cuda_sync") {
      add_wait(event);
    } else if (category == "overhead") {
      overheads_.push_back({*event.time_ns, end_of(event), timeline_.keep(event.name)});
    } else if (!is_one_of(category, {"Trace", "gpu_user_annotation"})) {
      ImportedRange range = range_of(event, RangeStyle::kPushPop);
      range.end_ns = end_of(event);
      thread_of(event).ranges.push_back(range);
    }
  }

  // A process or thread by its number. One with only a name gets a number that no real one has.
  int64_t track(std::string_view word) {
    constexpr int64_t kPastRealIds = 1 << 23;
    if (const auto id = integer_of(word.starts_with("stream ") ? word.substr(7) : word)) {
      return *id;
    }
    return named_tracks_.find(word, [&] { return kPastRealIds + named_tracks_.size(); });
  }

  // All the rows of a rank in a merged trace are one process.
  int64_t process_of(Event event) {
    const std::string_view label = split_label(event.pid).label;
    if (label.empty()) {
      return track(event.pid);
    }
    const auto known = labelled_.find(label);
    return known != labelled_.end() ? known->second
                                    : labelled_.emplace(label, track(label)).first->second;
  }

  ImportedThread& thread_of(Event event) {
    if (last_thread_ == nullptr || event.pid != last_pid_ || event.tid != last_tid_) {
      last_thread_ = &timeline_.thread(process_of(event), track(event.tid));
      last_pid_ = event.pid;
      last_tid_ = event.tid;
    }
    return *last_thread_;
  }

  GpuPlace place_of(Event event) {
    // A GPU event's pid is its device, and its tid the stream. Peer copies name neither otherwise.
    const std::optional<int64_t> device = number(event, "device");
    const std::optional<int64_t> stream = integer_of(event.argument("stream"));
    const auto [label, pid] = split_label(event.pid);
    return {label.empty() ? number(event, "process").value_or(kAbsent) : process_of(event),
            number(event, "correlation").value_or(0), stream ? *stream : track(event.tid),
            static_cast<int32_t>(device ? *device : integer_of(pid).value_or(0)),
            static_cast<int32_t>(number(event, "context").value_or(0))};
  }

  ImportedOp op_of(Event event) {
    return {*event.time_ns, end_of(event), place_of(event), 0,
            integer_of(event.argument("graph node id")).value_or(0)};
  }

  void add_call(Event event) {
    const bool is_cuda = event.category != "call";
    const int32_t name_id =
        is_cuda ? call_names_.find(event.name, [&] { return timeline_.cuda_call_name(event.name); })
                : timeline_.writer.call_name(event.argument("domain"), event.name,
                                             event.argument("category"));
    const int64_t correlation = number(event, "correlation").value_or(0);
    thread_of(event).calls.push_back({*event.time_ns, end_of(event), correlation,
                                      integer_of(event.argument("bytes")).value_or(kAbsent),
                                      number(event, "result"), name_id});
    const std::optional<int64_t> stream = integer_of(event.argument("target stream"));
    const std::optional<int64_t> cuda_event = integer_of(event.argument("target event"));
    if (stream || cuda_event) {
      GpuPlace place = place_of(event);
      place.pid = process_of(event);
      place.stream = stream.value_or(kAbsent);
      timeline_.targets.push_back({place, cuda_event});
    }
  }

  void add_kernel(Event event) {
    ImportedOp op = op_of(event);
    const std::string_view mangled = event.argument("mangled name");
    const std::string_view name = mangled.empty() ? event.name : mangled;
    // PyTorch gives only the sum of static and dynamic shared memory.
    const int64_t dynamic_bytes = size_of(event, "dynamic shared memory");
    op.detail = timeline_.writer.launch_config(
        {functions_.find(name, [&] { return timeline_.writer.kernel_function(name); }),
         dimensions(event.argument("grid")), dimensions(event.argument("block")),
         dimensions(event.argument("cluster")), number(event, "registers per thread").value_or(0),
         size_of(event, "shared memory") - dynamic_bytes, dynamic_bytes,
         number(event, "local memory per thread").value_or(0)});
    if (const std::string_view operation = event.argument("Collective name"); !operation.empty()) {
      const int64_t elements =
          std::max(size_of(event, "In msg nelems"), size_of(event, "Out msg nelems"));
      const Dtype* dtype = find_dtype(event.argument("dtype"));
      const int64_t bytes = dtype != nullptr ? elements * dtype->bytes : 0;
      timeline_.collectives.push_back(
          {std::string(operation), bytes > 0 ? std::optional(bytes) : std::nullopt,
           std::string(event.argument("Process Group Name")), number(event, "Group size")});
      op.collective = timeline_.collectives.size();
    }
    timeline_.ops.push_back(op);
  }

  // The call that recorded an event stands for the event.
  void add_wait(Event event) {
    constexpr int64_t kNoStream = 0xFFFFFFFF;
    ImportedTarget wait{place_of(event)};
    wait.place.stream = (wait.place.stream & kNoStream) == kNoStream ? kAbsent : wait.place.stream;
    const int64_t record = number(event, "wait_on_cuda_event_record_corr_id").value_or(-1);
    const int64_t recorded_on = number(event, "wait_on_stream").value_or(-1);
    if (record > 0 && recorded_on >= 0) {
      wait.event = record;
      GpuPlace place = wait.place;
      place.correlation = record;
      place.stream = recorded_on;
      timeline_.targets.push_back({place, record});
    }
    if (wait.event || wait.place.stream != kAbsent) {
      timeline_.targets.push_back(wait);
    }
  }

  int32_t label_of(Event event, std::string_view domain, RangeStyle style) {
    return timeline_.writer.range_label({domain, event.name, style, event.argument("category"),
                                         integer_of(event.argument("color"))});
  }

  static PrintedInputs inputs_of(Event event) {
    const std::string_view shapes = event.argument("Input Dims");
    if (shapes.empty()) {
      return {event.argument("Input dims"), event.argument("Input type")};  // Until PyTorch 1.9.
    }
    return {shapes, event.argument("Input type"), event.argument("Input Strides"),
            event.argument("Concrete Inputs")};
  }

  // The range around a collective gets the size of its first tensor, in bytes.
  static std::string payload_of(Event event) {
    const bool is_collective = event.name.starts_with("nccl:") || event.name.starts_with("gloo:");
    const std::vector<OperatorInput> inputs =
        parse_inputs(is_collective ? inputs_of(event) : PrintedInputs());
    const double bytes = inputs.empty() ? 0 : Argument(inputs.front()).dense_bytes();
    return bytes > 0 && bytes <= kMostBytes ? std::to_string(static_cast<int64_t>(bytes))
                                            : std::string(event.argument("payload"));
  }

  // All that the name of a Python function's event says.
  ImportedRange python_function(Event event, RangeStyle style) {
    ImportedRange range{.label_id = label_of(event, "python", style),
                        .nesting = 1,
                        .frame = timeline_.stacks.frame(python_frame(event.name))};
    if (const std::optional<ImportedModule> module = module_of(event.name)) {
      range.module = timeline_.modules.size();
      timeline_.modules.push_back(*module);
    }
    return range;
  }

  void describe_operator(Event event, ImportedRange& range) {
    range.operator_kind = operator_texts_.pytorch_operator(event.name, inputs_of(event));
    if (const int64_t sequence = integer_of(event.argument("Sequence number")).value_or(-1);
        sequence >= 0) {
      range.sequence = static_cast<uint32_t>(sequence);
      range.forward_thread =
          static_cast<int32_t>(integer_of(event.argument("Fwd thread id")).value_or(0));
    }
  }

  ImportedRange range_of(Event event, RangeStyle style) {
    ImportedRange range{*event.time_ns};
    if (event.category == "python_function") {
      range = python_functions_.find(event.name, [&] { return python_function(event, style); });
      range.start_ns = *event.time_ns;
      return range;
    }
    // Before PyTorch 1.12 the user's annotations were filed among the operators.
    const bool is_operator = is_one_of(event.category, {"cpu_op", "Operator"}) &&
                             !event.name.starts_with("nccl:") &&
                             !event.name.starts_with("ProfilerStep#");
    if (is_operator) {
      range.label_id =
          operators_.find(event.name, [&] { return label_of(event, "PyTorch", style); });
      range.nesting = 2;
      describe_operator(event, range);
    } else {
      const bool is_users = is_one_of(event.category, {"user_annotation", "cpu_op", "Operator"});
      const std::string_view domain = is_users ? event.argument("domain") : event.category;
      range.label_id = label_of(event, domain, style);
      range.nesting = domains_.find(domain, [&] { return 3 + domains_.size(); });
      range.payload = timeline_.payload(payload_of(event));
      if (is_users && domain.empty() && style == RangeStyle::kPushPop) {
        range.operator_kind = operator_texts_.pytorch_annotation(event.name);
      }
    }
    if (const std::string_view frames = event.argument("Call stack"); !frames.empty()) {
      range.stack = stacks_.find(frames, [&] { return stack_of(frames); });
    }
    range.nesting = style == RangeStyle::kStartEnd ? ImportedRange::kStartEnd : range.nesting;
    return range;
  }

  // The innermost frame is first.
  ImportedStacks::Node stack_of(std::string_view frames) {
    const std::vector<std::string> lines = split(frames, ';');
    ImportedStacks::Node node = 0;
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
      node = timeline_.stacks.call(node, timeline_.stacks.frame(python_frame(*line)));
    }
    return node;
  }

  // A range given as two events: B and E on one thread, or b and e with one id.
  void add_half(Event event) {
    const bool nests = event.phase == 'B' || event.phase == 'E';
    auto& begun = begun_[nests ? text("{} {}", event.pid, event.tid)
                               : text("{} {} {}", event.pid, event.category, event.id)];
    if (event.phase == 'B' || event.phase == 'b') {
      begun.emplace_back(&thread_of(event),
                         range_of(event, nests ? RangeStyle::kPushPop : RangeStyle::kStartEnd));
    } else if (!begun.empty()) {
      auto [thread, range] = begun.back();
      begun.pop_back();
      if (*event.time_ns < range.start_ns) {
        fail("the range \"{:.60}\" ends before it starts", event.name);
      }
      range.end_ns = *event.time_ns;
      range.end_thread_id = static_cast<int32_t>(thread_of(event).id);
      thread->ranges.push_back(range);
    }
  }

  void add_tensor_event(Event event) {
    constexpr int64_t kCuda = 1;  // PyTorch's device type, which ROCm shares.
    if (number(event, "Device Type") != kCuda) {
      return;
    }
    const ImportedTensorEvent tensor{
        .time_ns = *event.time_ns,
        .bytes = byte_count(event, "Bytes").value_or(0),
        .address = number(event, "Addr"),
        .allocated_bytes = byte_count(event, "Total Allocated"),
        .reserved_bytes = byte_count(event, "Total Reserved"),
        .device = static_cast<int>(number(event, "Device Id").value_or(0)),
        .is_refused = event.name == "[OutOfMemory]"};
    thread_of(event).tensor_events.push_back(tensor);
    for (const auto& [bytes, metric] :
         {std::pair(tensor.allocated_bytes, "pytorch_allocated_bytes"),
          std::pair(tensor.reserved_bytes, "pytorch_reserved_bytes")}) {
      if (bytes) {
        timeline_.samples.push_back(
            {tensor.time_ns, tensor.device, metric, static_cast<double>(*bytes)});
      }
    }
  }

  void add_instant(Event event) {
    if (event.name == "[memory]" || event.name == "[OutOfMemory]") {
      add_tensor_event(event);
    } else if (integer_of(split_label(event.pid).pid)) {
      thread_of(event).marks.push_back(
          {*event.time_ns, label_of(event, event.argument("domain"), RangeStyle::kMark),
           timeline_.payload(std::string(event.argument("payload")))});
    }
  }

  void add_counter(Event event) {
    if (event.category == "gpu_sample" && event.arguments.size() == 1 &&
        event.arguments[0].key.starts_with("GPU ")) {
      const ChromeArgument& series = event.arguments[0];
      const std::optional<double> value = parse_number<double>(series.value);
      if (!value) {
        fail("`{:.40}` is \"{:.40}\" where a number belongs", series.key, series.value);
      }
      timeline_.samples.push_back({*event.time_ns,
                                   static_cast<int>(integer_of(series.key.substr(4)).value_or(0)),
                                   timeline_.keep(event.name), *value});
    }
  }

  void name_tracks() {
    for (auto& [pid, process] : timeline_.processes) {
      process.command = track_names_[{pid, kAbsent}];
      for (auto& [tid, thread] : process.threads) {
        thread.name = track_names_[{pid, tid}];
      }
    }
    // PyTorch does not say which thread the profiler's own work ran on.
    if (!overheads_.empty() && !timeline_.processes.empty()) {
      ImportedThread& thread = timeline_.thread(timeline_.processes.begin()->first, 0);
      thread.name = "profiler";
      thread.overheads = std::move(overheads_);
    }
  }

  void note_what_is_missing() {
    std::vector<std::string>& notices = timeline_.run.notices;
    if (negative_lengths_ > 0) {
      notices.push_back(
          text("Events with a negative length are taken as unfinished. The trace has {}.",
               negative_lengths_));
    }
    if (xla_.has_gpus()) {
      notices.emplace_back(
          "XLA's traces give no shapes, so operators have no FLOPs, and they do not say what each "
          "wait was for.");
      return;
    }
    if (timeline_.ops.empty()) {
      notices.emplace_back(
          "The trace holds no GPU work in PyTorch's form. Profile with ProfilerActivity.CUDA to "
          "get it.");
    }
    if (timeline_.ops.empty() || timeline_.run.duration_ns) {
      return;
    }
    if (timeline_.targets.empty()) {
      notices.emplace_back(
          "The trace does not say what each wait was for, so the order between streams is unknown. "
          "PyTorch stores that with _ExperimentalConfig(enable_cuda_sync_events=True).");
    }
    if (python_functions_.size() == 0 && stacks_.size() == 0) {
      notices.emplace_back(
          "The trace has no stacks, so findings name no source line. PyTorch stores them with "
          "with_stack=True.");
    }
  }

  ReportWriter& report_;
  ImportedTimeline timeline_;
  ExcerptReader excerpt_;
  OperatorTextReader operator_texts_{timeline_};
  XlaEvents xla_{timeline_, operator_texts_};
  ImportedThread* last_thread_ = nullptr;
  std::string last_pid_, last_tid_;
  ByText<int64_t> named_tracks_;
  std::map<std::string, int64_t, std::less<>> labelled_;
  ByText<int32_t> call_names_, operators_, domains_;
  ByText<Id> functions_;
  ByText<ImportedRange> python_functions_;
  ByText<ImportedStacks::Node> stacks_;
  std::map<std::pair<int64_t, int64_t>, std::string> track_names_;
  std::map<std::string, std::vector<std::pair<ImportedThread*, ImportedRange>>> begun_;
  std::vector<ImportedPeriod> overheads_;
  int64_t negative_lengths_ = 0;
};

}  // namespace

ImportedExtent import_chrome_trace(const Path& source, ReportWriter& report) {
  return ChromeImport(report).run(source);
}

}  // namespace warpglass
