#include "analysis/floors/known_operator.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "report/operators/dtypes.hpp"

namespace warpglass {

bool KnownOperator::is(std::string_view names) const {
  const std::string_view bare(name.data(), name.size() - (name.ends_with('_') ? 1 : 0));
  return std::ranges::any_of(std::views::split(names, ' '), [&](const auto& word) {
    return std::string_view(word.begin(), word.end()) == bare;
  });
}

std::optional<MatmulShape> KnownOperator::matmul_shape() const {
  const bool adds = is("addmm baddbmm _addmm_activation");
  const size_t first = adds ? 1 : 0;
  if ((!adds && !is("mm bmm")) || inputs.size() < first + 2 || inputs[first].elements <= 0) {
    return std::nullopt;
  }
  const InputTensor& left = inputs[first];
  return MatmulShape{static_cast<double>(left.size_from_end(3)), left.size_from_end(2),
                     left.size_from_end(1), inputs[first + 1].size_from_end(1),
                     left.element_bytes()};
}

std::vector<InputTensor> parse_inputs(std::string_view shapes, std::string_view dtypes) {
  using Json = nlohmann::json;
  const Json all_sizes = Json::parse(shapes, nullptr, false);
  const Json types = Json::parse(dtypes, nullptr, false);
  std::vector<InputTensor> inputs;
  if (!all_sizes.is_array() || !types.is_array()) {
    return inputs;
  }
  for (size_t at = 0; at < std::min(all_sizes.size(), types.size()); ++at) {
    const Json& sizes = all_sizes[at];
    const Dtype* dtype = types[at].is_string() ? find_dtype(types[at].get<std::string>()) : nullptr;
    if (dtype != nullptr && sizes.is_array() &&
        std::ranges::all_of(sizes, &Json::is_number_unsigned)) {
      InputTensor& input = inputs.emplace_back(InputTensor{sizes.get<std::vector<int64_t>>()});
      for (const int64_t size : input.sizes) {
        input.elements *= static_cast<double>(size);
      }
      input.bytes = input.elements * dtype->bytes;
    }
  }
  return inputs;
}

}  // namespace warpglass
