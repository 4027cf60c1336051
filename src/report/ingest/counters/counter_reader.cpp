// Reads the records of journal/counter_records.hpp into a report.
#include <algorithm>

#include "base/error.hpp"
#include "base/kernel_names.hpp"
#include "base/numbers.hpp"
#include "base/quantile.hpp"
#include "base/words.hpp"
#include "report/ingest/counters/collected.hpp"
#include "report/ingest/record_reader.hpp"
#include "report/kernels/compression.hpp"

namespace warpglass {
namespace {

// Only making the estimates anew needs them.
bool keeps_arguments() {
  const char* setting = std::getenv("WARPGLASS_KEEP_ARGUMENTS");
  return setting != nullptr && std::string_view(setting) == "1";
}

template <class T>
T take(std::string_view& bytes) {
  T value{};
  if (bytes.size() < sizeof value) {
    fail("a message is cut short");
  }
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

int64_t take_number(std::string_view& fields, int64_t most) {
  const std::optional<int64_t> number = parse_number<int64_t>(take_field(fields));
  if (!number || *number < 0 || *number > most) {
    fail("a message has an impossible number");
  }
  return *number;
}

std::vector<CodeValue> read_code_values(std::string_view fields) {
  // Far beyond any kernel's offsets and counts, and low enough that no sum of two overflows.
  constexpr int64_t kLargest = INT64_MAX / 4;
  std::vector<CodeValue> values;
  int64_t room = kLargest;
  while (!fields.empty()) {
    values.push_back({std::string(take_field(fields)), std::string(take_field(fields)),
                      take_number(fields, kLargest), take_number(fields, room)});
    room -= values.back().value;
  }
  return values;
}

struct Message {
  CounterMessage kind{};
  std::string frame;
  bool is_whole = false;
};

// What one process sent. Its threads' records arrive in no fixed order, so it is read at the end.
struct Sender {
  std::map<uint32_t, Message> messages;
  std::map<uint32_t, int64_t> launches;
  std::vector<MeasurementEventRecord> events;
  std::map<uint32_t, std::shared_ptr<const ChipPlan>> plans;  // By device.
  std::map<uint32_t, std::shared_ptr<const std::string>> empty_images;
  std::map<uint32_t, MeasuredLaunch*> measurements;
};

class CounterReader : public RecordReader {
 public:
  explicit CounterReader(Run& run) : run_(run) {}

  void read(const Record& record, Source& source) override {
    Sender& sender = senders_[source.process().id];
    if (record.type() == CounterPieceRecord::kType) {
      const auto piece = record.as<CounterPieceRecord>();
      Message& message = sender.messages[piece.sequence];
      message.kind = piece.kind;
      message.frame += record.tail<CounterPieceRecord>();
      message.is_whole = piece.is_last != 0;
    } else if (const auto event = record.as<MeasurementEventRecord>();
               event.event == MeasurementEventRecord::kLaunched) {
      sender.launches[event.id] += 1 + static_cast<uint32_t>(event.value);
    } else {
      sender.events.push_back(event);
    }
  }

  void finish() override {
    for (auto& [process_id, sender] : senders_) {
      for (auto& [sequence, message] : sender.messages) {
        try {
          read_message(process_id, sender, message);
        } catch (const Error&) {
          run_.count_loss("counter messages", 1, "cut short or damaged");
        }
      }
      read_events(sender);
    }
    if (run_.properties.contains("replay_mode")) {
      write_measurements();
    }
  }

 private:
  // In application mode, the n-th of a shape in one run of the program is the n-th in the next.
  MeasuredLaunch& measurement_for(Id process_id, const MeasurementFacts& facts,
                                  std::string_view name) {
    std::vector<MeasuredLaunch*>& alike = by_shape_[{std::string(name), facts.shape}];
    const size_t place = seen_in_run_[{&alike, facts.program_run}]++;
    if (place == alike.size()) {
      alike.push_back(&collected_.measurements.emplace_back(process_id, facts, std::string(name)));
    }
    return *alike[place];
  }

  void read_message(Id process_id, Sender& sender, Message& message) {
    const std::string bytes = decompress(message.is_whole ? message.frame : "");
    std::string_view rest = bytes;
    const auto known = [&](uint32_t id) -> MeasuredLaunch& {
      return sender.measurements.contains(id) ? *sender.measurements[id] : unknown_;
    };
    switch (message.kind) {
      case CounterMessage::kSetUp: {
        const auto set_up = take<CounterSetUp>(rest);
        sender.plans[set_up.device] = std::make_shared<ChipPlan>(
            ChipPlan{std::string(take_field(rest)), split(take_field(rest), ','), set_up.passes});
        break;
      }
      case CounterMessage::kMeasurement: {
        const auto facts = take<MeasurementFacts>(rest);
        sender.measurements[facts.id] = &measurement_for(process_id, facts, rest);
        break;
      }
      case CounterMessage::kPass: {
        const auto facts = take<PassFacts>(rest);
        PassImage& image =
            collected_.images.emplace_back(sender.empty_images[facts.device], facts.pass);
        for (size_t range = 0; range < facts.ranges && image.empty; ++range) {
          const auto launch = take<RangeFacts>(rest);
          known(launch.id).passes[facts.pass] = {&image, range, launch};
        }
        image.changes = rest;
        break;
      }
      case CounterMessage::kCode: {
        const auto facts = take<CodeFacts>(rest);
        MeasuredLaunch& measurement = known(facts.id);
        (facts.are_samples ? measurement.samples : measurement.instruction_counts) =
            read_code_values(rest);
        break;
      }
      case CounterMessage::kCubin:
        collected_.cubins[take<uint64_t>(rest)] = std::move(message.frame);
        break;
      case CounterMessage::kProblem: {
        MeasuredLaunch& measurement = known(take<uint32_t>(rest));
        measurement.problem = rest;
        break;
      }
      case CounterMessage::kEmptyImage: {
        const auto device = take<uint32_t>(rest);
        sender.empty_images[device] = std::make_shared<std::string>(rest);
        break;
      }
      case CounterMessage::kArguments: {
        const auto facts = take<ArgumentFacts>(rest);
        MeasuredLaunch& measurement = known(facts.id);
        measurement.arguments = rest;
        measurement.traced = facts.correlation != 0 ? std::optional(facts) : std::nullopt;
        break;
      }
      case CounterMessage::kPassedOver:
        collected_.passed_over.insert(short_kernel_name(demangle(rest)));
        break;
    }
  }

  static void read_events(Sender& sender) {
    for (const auto& [id, measurement] : sender.measurements) {
      measurement->launches = std::max(measurement->launches, sender.launches[id]);
      if (!measurement->plan && !measurement->traced) {
        measurement->plan = sender.plans[measurement->facts.shape.device];
      }
    }
    for (const MeasurementEventRecord& event : sender.events) {
      const auto found = sender.measurements.find(event.id);
      if (found == sender.measurements.end()) {
        continue;
      }
      MeasuredLaunch& measurement = *found->second;
      if (event.event == MeasurementEventRecord::kTimed) {
        measurement.timed_ns.push_back(event.value);
      } else if (event.event == MeasurementEventRecord::kReplayed) {
        measurement.replay_mode = "kernel";
      } else if (event.event == MeasurementEventRecord::kSpread) {
        measurement.replay_mode = measurement.facts.program_run != 0 ? "application" : "spread";
      } else if (event.event == MeasurementEventRecord::kWithdrawn) {
        measurement.is_withdrawn = true;
        if (const auto heir = sender.measurements.find(event.value);
            heir != sender.measurements.end()) {
          heir->second->launches += measurement.launches;
        }
      }
      measurement.is_padded |= event.event == MeasurementEventRecord::kPadded;
      measurement.is_uncounted |= event.event == MeasurementEventRecord::kUncounted;
      measurement.was_hindered |= event.event == MeasurementEventRecord::kHindered;
    }
  }

  Id write_kernel(const MeasuredLaunch& measurement, std::optional<int64_t> duration_ns) {
    const MeasurementFacts& facts = measurement.facts;
    const LaunchShape& shape = facts.shape;
    const auto wide = [](const std::array<uint32_t, 3>& size) {
      return std::array<int64_t, 3>{size[0], size[1], size[2]};
    };
    const Id function = run_.timeline.kernel_function(
        measurement.mangled_name, shape.code_hash != 0 ? text("{:016x}", shape.code_hash) : "");
    const Id config = run_.timeline.launch_config(
        {function, wide(shape.grid), wide(shape.block), wide(shape.cluster), shape.registers,
         shape.static_shared_bytes, shape.dynamic_shared_bytes, shape.local_bytes_per_thread});
    const int64_t start_ns = run_.clocks.from_ticks(facts.ticks);
    return run_.timeline.add_kernel(
        {.span = {start_ns, duration_ns ? std::optional(start_ns + *duration_ns) : std::nullopt},
         .stream_id = run_.gpus.stream_id(measurement.process_id, facts.context, facts.stream,
                                          shape.device)},
        config);
  }

  void write_measurements() {
    const bool has_any = !collected_.measurements.empty();
    choose_traced_launches(collected_, run_);
    std::erase_if(collected_.measurements,
                  [](const MeasuredLaunch& each) { return each.is_withdrawn; });
    Counters counters = evaluate_counters(collected_);
    KernelIds kernels;
    for (const MeasuredLaunch& measurement : collected_.measurements) {
      MetricValue& duration = counters[&measurement]["gpu__time_duration.sum"];
      std::optional<double> ns = duration.value;
      if (!ns && !measurement.timed_ns.empty()) {
        ns = median(measurement.timed_ns);
        // Its time is all that was asked for.
        if (measurement.traced || run_.properties.contains(kNoCountersSetting)) {
          duration = {ns, "ns"};
        }
      }
      kernels[&measurement] = write_kernel(measurement, ns);
    }
    const KernelIds codes = write_code(collected_, kernels, run_);
    TableWriter& rows = run_.report.table(
        "measurements",
        "kernel_id, chip, replay_mode, passes, launches, duration_spread_ns, code_id, arguments");
    for (const MeasuredLaunch& measurement : collected_.measurements) {
      const std::vector<double>& times = measurement.timed_ns;
      const Id kernel = kernels[&measurement];
      for (const auto& [name, metric] : counters[&measurement]) {
        metric_rows(run_).add({kernel, name, metric.value, metric.unit, or_null(metric.caveat)});
      }
      const size_t stages = measurement.stages();
      const bool has_code = codes.contains(&measurement);
      const bool is_estimated = has_code && measurement.arguments;
      if (is_estimated) {
        run_.launch_arguments[kernel] = *measurement.arguments;
      }
      rows.add({kernel, measurement.plan ? Cell(measurement.plan->chip) : Cell(),
                stages > 0 ? or_null(measurement.replay_mode) : Cell(), stages,
                measurement.launches,
                times.size() > 1 ? Cell(std::ranges::max(times) - std::ranges::min(times)) : Cell(),
                has_code ? Cell(codes.at(&measurement)) : Cell(),
                is_estimated && keeps_arguments() ? Cell(*measurement.arguments) : Cell()});
    }
    if (!has_any) {
      const std::vector<std::string> seen(collected_.passed_over.begin(),
                                          collected_.passed_over.end());
      run_.tell_user(seen.empty()
                         ? "No kernel was measured, since none was launched."
                         : text("No launch matched the filters. The kernels seen were: {}.",
                                join(seen, ", ")));
    }
  }

  Run& run_;
  std::map<Id, Sender> senders_;
  Collected collected_;
  std::map<std::pair<std::string, LaunchShape>, std::vector<MeasuredLaunch*>> by_shape_;
  std::map<std::pair<const void*, uint32_t>, size_t> seen_in_run_;
  MeasuredLaunch unknown_;  // Takes what belongs to a measurement whose own message was lost.
};

}  // namespace

std::string why_incomplete(const MeasuredLaunch& measurement) {
  if (!measurement.problem.empty()) {
    return "not measured, because " + measurement.problem;
  }
  return measurement.was_hindered              ? kHinderedCaveat
         : measurement.replay_mode == "spread" ? kFewRepeatsCaveat
                                               : "not measured, because the program ended first";
}

TableWriter& metric_rows(Run& run) {
  return run.report.table("kernel_metrics", "kernel_id, metric, value, unit, caveat");
}

const ReaderKind kCounters({CounterPieceRecord::kType, MeasurementEventRecord::kType},
                           make_reader<CounterReader>);

}  // namespace warpglass
