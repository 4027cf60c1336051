// An operator with the sizes of its tensors and its work, as a report has them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpglass {

struct InputTensor {
  std::vector<int64_t> sizes;
  double elements = 1;
  double bytes = 0;

  double element_bytes() const { return elements > 0 ? bytes / elements : 0; }
  // 1 is the last dimension. One that it lacks has the size 1.
  int64_t size_from_end(size_t place) const {
    return place <= sizes.size() ? sizes[sizes.size() - place] : 1;
  }
};

// `batches` products of a matrix of rows × depth with one of depth × columns.
struct MatmulShape {
  double batches = 1;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  double element_bytes = 0;

  double result_elements() const { return batches * rows * columns; }
};

struct KnownOperator {
  std::string name;  // Without "aten::".
  std::string family;
  std::string math_dtype;
  std::optional<double> flops;
  std::optional<double> bytes;
  std::vector<InputTensor> inputs;  // Without lists of tensors.

  // Whether it has one of `names`, with spaces between, or is the in-place form of one.
  bool is(std::string_view names) const;
  bool is_batch_norm() const { return name.find("batch_norm") != std::string::npos; }
  std::optional<MatmulShape> matmul_shape() const;
};

// `shapes` and `dtypes` are the JSON of those columns of `operators`, and may be empty.
std::vector<InputTensor> parse_inputs(std::string_view shapes, std::string_view dtypes);

}  // namespace warpglass
