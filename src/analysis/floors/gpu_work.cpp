#include "analysis/floors/gpu_work.hpp"

#include "analysis/floors/kernel_floors.hpp"
#include "analysis/operators/operator_joins.hpp"
#include "analysis/operators/work_shares.hpp"
#include "analysis/rules/measured_launches.hpp"
#include "analysis/timeline/loading.hpp"
#include "base/projections.hpp"
#include "nvidia/kernel_classes.hpp"
#include "report/operators/work.hpp"

namespace warpglass {
namespace {

constexpr const char* kCharges = R"(
  SELECT g.id, o.id, CASE WHEN o.has_work THEN o.operator_signature_id END, o.operator_origin_id,
         list_position(['backward', 'optimizer'], o.phase)
  FROM ({}) g JOIN ({}) o ON o.id = g.operator_id)";
constexpr const char* kOps = R"(
  FROM (SELECT id, start_ns, operator_id FROM stored.kernels
        UNION ALL SELECT id, start_ns, operator_id FROM stored.memory_ops)
  WHERE start_ns BETWEEN {} AND {})";

// A call of an operator, in whichever streams.
struct OperatorCall {
  Task task;
  WorkShares shares;
};

class WorkReader {
 public:
  WorkReader(const Database& report, const Analysis& analysis, GpuWork& work)
      : report_(report), analysis_(analysis), timeline_(work.timeline), work_(work) {}

  void read() {
    order_ops();
    if (!work_.ops.empty() && is_known(report_.scalar("SELECT 1 FROM stored.operators LIMIT 1"))) {
      work_.origins = CodeOrigins(report_);
      read_calls();
      read_operators();
    }
    share_work();
    make_tasks();
  }

 private:
  void order_ops() {
    for (Index op = 0; op < count_of(timeline_.ops); ++op) {
      if (analysis_.steady.contains(timeline_.ops[op].time.start_ns)) {
        work_.ops.push_back(op);
      }
    }
    const auto stream = [&](Index op) { return timeline_.ops[op].stream; };
    if (!std::ranges::is_sorted(work_.ops, {}, stream)) {
      std::ranges::stable_sort(work_.ops, {}, stream);
    }
  }

  void read_calls() {
    IdMap ops;
    for (const Index op : work_.ops) {
      ops.set(timeline_.ops[op].id, op);
    }
    IdMap calls;
    const auto read_charge = [&](const Batch& batch, size_t row) {
      const auto at = [&](size_t column) { return batch.integer(row, column); };
      const Index op = ops[at(0)];
      if (op == kNone) {
        return;
      }
      if (calls[at(1)] == kNone) {
        calls.set(at(1), count_of(calls_));
        calls_.push_back({{.known = batch.is_null(row, 2) ? 0 : operator_with_id(at(2)),
                           .origin = work_.origins.find(at(3), 0),
                           .phase = static_cast<Task::Phase>(at(4))}});
      }
      call_of_.set(op, calls[at(1)]);
      calls_[calls[at(1)]].shares.add(part_of(op), work_.duration_ns(op));
    };
    const std::vector<Interval>& steady = analysis_.steady.intervals();
    const std::string charged = text(kOps, steady.front().start_ns, steady.back().end_ns);
    for_each_row(report_, text(kCharges, charged, operators_of(report_, charged)), read_charge);
  }

  Index operator_with_id(int64_t id) {
    if (operators_[id] == kNone) {
      operators_.set(id, count_of(work_.operators));
      work_.operators.emplace_back();
    }
    return operators_[id];
  }

  void read_operators() {
    for_each_row(
        report_,
        "SELECT id, replace(name, 'aten::', ''), family, math_dtype, flops, bytes, shapes,"
        " dtypes FROM stored.operator_signatures",
        [&](const Batch& batch, size_t row) {
          const auto word = [&](size_t at) { return std::string(batch.text(row, at)); };
          const auto amount = [&](size_t at) {
            return batch.is_null(row, at) ? std::nullopt : std::optional(batch.real(row, at));
          };
          if (const Index known = operators_[batch.integer(row, 0)]; known != kNone) {
            work_.operators[known] = {word(1),   word(2),   word(3),
                                      amount(4), amount(5), parse_inputs(word(6), word(7))};
          }
        });
  }

  KernelPart part_of(Index op) const {
    return work_.multiplies(op)                                   ? KernelPart::kMultiplies
           : timeline_.functions[work_.function_of(op)].is_kernel ? KernelPart::kOther
                                                                  : KernelPart::kCopies;
  }

  void share_work() {
    work_.shares.resize(timeline_.ops.size());
    for (const Index op : work_.ops) {
      if (call_of_[op] == kNone) {
        continue;
      }
      const OperatorCall& call = calls_[call_of_[op]];
      const bool is_product = is_product_family(work_.operator_of(call.task).family);
      work_.shares[op] =
          static_cast<float>(call.shares.share(is_product, part_of(op), work_.duration_ns(op)));
    }
  }

  size_t step_of(Index op) const {
    if (!analysis_.steps) {
      return 0;
    }
    const std::vector<Step>& steps = analysis_.steps->steps;
    return std::ranges::upper_bound(steps, timeline_.ops[op].time.start_ns, {}, &Step::end_ns) -
           steps.begin();
  }

  void make_tasks() {
    for (Index at = 0; at < count_of(work_.ops); ++at) {
      const Index op = work_.ops[at];
      const Index last = at > 0 ? work_.ops[at - 1] : kNone;
      const bool in_stream =
          last != kNone && timeline_.ops[last].stream == timeline_.ops[op].stream;
      if (!in_stream || call_of_[op] == kNone || call_of_[op] != call_of_[last]) {
        Task& task =
            work_.tasks.emplace_back(call_of_[op] == kNone ? Task() : calls_[call_of_[op]].task);
        task.first = at;
        task.follows_last = in_stream && step_of(last) == step_of(op);
      }
      ++work_.tasks.back().count;
    }
  }

  const Database& report_;
  const Analysis& analysis_;
  const Timeline& timeline_;
  GpuWork& work_;
  std::vector<OperatorCall> calls_;
  IdMap call_of_;  // By operation.
  IdMap operators_;
};

}  // namespace

double GpuWork::duration_ns(std::span<const Index> some) const {
  return sum_of(some, [&](Index op) { return duration_ns(op); });
}

double GpuWork::share_of(const Task& task) const {
  return sum_of(ops_of(task), [&](Index op) { return static_cast<double>(shares[op]); });
}

bool GpuWork::multiplies(Index op) const {
  const std::string_view kind = classes[function_of(op)];
  return kind == "products" || is_product_family(kind);
}

bool GpuWork::takes_statistics(const Task& task) const {
  return std::ranges::any_of(ops_of(task), [&](Index op) {
    return has_word(name_of(op), "fw_tr fwtr* bn_bw bwtr* collect_statistics backward");
  });
}

std::vector<bool> GpuWork::functions_where(bool (*test)(std::string_view name)) const {
  return vector_of(timeline.functions,
                   [&](const OpFunction& function) { return test(function.name); });
}

GpuWork read_gpu_work(const Database& report, const Timeline& timeline, const Analysis& analysis) {
  GpuWork work{timeline, attainable_rates(report, timeline, analysis.steady),
               relative_rates(report, timeline),
               vector_of(timeline.functions,
                         [](const OpFunction& function) { return kernel_class(function.name); })};
  WorkReader(report, analysis, work).read();
  if (is_known(report.scalar("SELECT 1 FROM stored.kernel_metrics LIMIT 1"))) {
    work.measured = read_measured_kernels(report);
  }
  work.measured_floors = vector_of(work.measured, launch_floor);
  work.measured_as = match_launches(timeline, work.measured);
  find_kernel_floors(work);
  return work;
}

}  // namespace warpglass
