#include "analysis/stats/spread.hpp"

#include <duckdb.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/projections.hpp"

namespace warpglass {
namespace {

struct Counted {
  int64_t value = 0;
  int64_t count = 0;
};

// A hash table with open addressing. A count of 0 marks a free slot.
class ValueCounts {
 public:
  void prefetch(int64_t value) const { __builtin_prefetch(slots_.data() + home_of(value)); }

  void add(Counted added) {
    size_t at = home_of(added.value);
    while (slots_[at].count != 0 && slots_[at].value != added.value) {
      at = (at + 1) & (slots_.size() - 1);
    }
    used_ += slots_[at].count == 0 ? 1 : 0;
    slots_[at] = {added.value, slots_[at].count + added.count};
    if (used_ * 4 > slots_.size() * 3) {
      const std::vector<Counted> old =
          std::exchange(slots_, std::vector<Counted>(slots_.size() * 2));
      used_ = 0;
      add_all(old);
    }
  }

  void add_all(std::span<const Counted> counts) {
    for (const Counted& counted : counts) {
      if (counted.count != 0) {
        add(counted);
      }
    }
  }

  bool is_empty() const { return used_ == 0; }
  std::span<const Counted> slots() const { return slots_; }

 private:
  // Mixed with the size, or else copying one table into a smaller one would pile its values up.
  size_t home_of(int64_t value) const {
    const uint64_t hash = (static_cast<uint64_t>(value) ^ slots_.size() << 40) * 0x9e3779b97f4a7c15;
    return ((hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> 32) & (slots_.size() - 1);
  }

  std::vector<Counted> slots_{2};
  size_t used_ = 0;
};

struct Spread {
  int64_t count = 0;
  __int128 total = 0;
  int64_t min = 0;
  int64_t max = 0;
  double median = 0;
  double stddev = 0;
};

// The sample that has `rank` others before it. Each round keeps the half that holds it.
int64_t value_at(std::span<Counted> counts, int64_t rank) {
  while (counts.size() > 1) {
    const std::span<Counted> lower = counts.first(counts.size() / 2);
    std::ranges::nth_element(counts, lower.end(), {}, &Counted::value);
    const int64_t in_lower = sum_of(lower, &Counted::count);
    counts = rank < in_lower ? lower : counts.subspan(lower.size());
    rank -= rank < in_lower ? 0 : in_lower;
  }
  return counts[0].value;
}

Spread spread_of(const ValueCounts& values) {
  std::vector<Counted> counts;
  std::ranges::copy_if(values.slots(), std::back_inserter(counts), &Counted::count);
  if (counts.empty()) {
    return {};
  }
  const auto [least, most] = std::ranges::minmax(counts, {}, &Counted::value);
  Spread spread{.min = least.value, .max = most.value};
  for (const auto& [value, count] : counts) {
    spread.count += count;
    spread.total += static_cast<__int128>(value) * count;
  }
  const long double mean = static_cast<long double>(spread.total) / spread.count;
  long double squares = 0;
  for (const auto& [value, count] : counts) {
    squares += count * (value - mean) * (value - mean);
  }
  spread.stddev = std::sqrt(static_cast<double>(squares / std::max<int64_t>(spread.count - 1, 1)));
  spread.median = std::midpoint<double>(value_at(counts, (spread.count - 1) / 2),
                                        value_at(counts, spread.count / 2));
  return spread;
}

// DuckDB moves states as bytes, so a state is a pointer.
ValueCounts*& counts_in(duckdb_aggregate_state state) {
  return *reinterpret_cast<ValueCounts**>(state);
}

template <class T>
T* values_of(duckdb_vector vector) {
  return static_cast<T*>(duckdb_vector_get_data(vector));
}

void update(duckdb_function_info /*info*/, duckdb_data_chunk input,
            duckdb_aggregate_state* states) {
  constexpr size_t kRowsAhead = 8;
  duckdb_vector values = duckdb_data_chunk_get_vector(input, 0);
  duckdb_vector counts = duckdb_data_chunk_get_vector(input, 1);
  const std::array<Batch::ColumnData, 2> columns = {
      {{Batch::Type::kInteger, values_of<void>(values), duckdb_vector_get_validity(values)},
       {Batch::Type::kInteger, values_of<void>(counts), duckdb_vector_get_validity(counts)}}};
  const Batch batch(duckdb_data_chunk_get_size(input), columns);
  for (size_t row = 0; row < batch.rows(); ++row) {
    if (const size_t ahead = row + kRowsAhead; ahead < batch.rows()) {
      counts_in(states[ahead])->prefetch(batch.integer(ahead, 0));
    }
    if (!batch.is_null(row, 0) && batch.integer(row, 1) > 0) {
      counts_in(states[row])->add({batch.integer(row, 0), batch.integer(row, 1)});
    }
  }
}

void combine(duckdb_function_info /*info*/, duckdb_aggregate_state* sources,
             duckdb_aggregate_state* targets, idx_t count) {
  for (idx_t i = 0; i < count; ++i) {
    ValueCounts& target = *counts_in(targets[i]);
    if (target.is_empty()) {
      target = *counts_in(sources[i]);
    } else {
      target.add_all(counts_in(sources[i])->slots());
    }
  }
}

void finalize(duckdb_function_info /*info*/, duckdb_aggregate_state* states, duckdb_vector result,
              idx_t count, idx_t offset) {
  for (idx_t i = 0; i < count; ++i) {
    const Spread spread = spread_of(*counts_in(states[i]));
    idx_t field = 0;
    const auto set_next = [&]<class T>(T value) {
      values_of<T>(duckdb_struct_vector_get_child(result, field++))[offset + i] = value;
    };
    set_next(spread.count);
    set_next(duckdb_hugeint{static_cast<uint64_t>(spread.total),
                            static_cast<int64_t>(spread.total >> 64)});
    set_next(spread.min);
    set_next(spread.max);
    set_next(spread.median);
    set_next(spread.stddev);
  }
}

}  // namespace

void define_spread(const Database& database) {
  duckdb_logical_type integer = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
  duckdb_logical_type wide = duckdb_create_logical_type(DUCKDB_TYPE_HUGEINT);
  duckdb_logical_type real = duckdb_create_logical_type(DUCKDB_TYPE_DOUBLE);
  std::array types = {integer, wide, integer, integer, real, real};
  std::array names = {"count", "total", "min", "max", "med", "stddev"};
  duckdb_logical_type result = duckdb_create_struct_type(types.data(), names.data(), names.size());

  duckdb_aggregate_function function = duckdb_create_aggregate_function();
  duckdb_aggregate_function_set_name(function, "spread_of");
  duckdb_aggregate_function_add_parameter(function, integer);
  duckdb_aggregate_function_add_parameter(function, integer);
  duckdb_aggregate_function_set_return_type(function, result);
  duckdb_aggregate_function_set_functions(
      function, [](duckdb_function_info) -> idx_t { return sizeof(void*); },
      [](duckdb_function_info, duckdb_aggregate_state state) {
        counts_in(state) = new ValueCounts;
      },
      update, combine, finalize);
  duckdb_aggregate_function_set_destructor(function, [](duckdb_aggregate_state* states,
                                                        idx_t count) {
    std::for_each_n(states, count, [](duckdb_aggregate_state state) { delete counts_in(state); });
  });
  const duckdb_state outcome = duckdb_register_aggregate_function(database.connection(), function);
  duckdb_destroy_aggregate_function(&function);
  for (duckdb_logical_type type : {integer, wide, real, result}) {
    duckdb_destroy_logical_type(&type);
  }
  if (outcome != DuckDBSuccess) {
    fail("the report engine is not the one that Warpglass was built with. Install it again.");
  }
}

}  // namespace warpglass
