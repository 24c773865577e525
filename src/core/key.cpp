#include "core/key.h"

#include <algorithm>
#include <utility>

#include "core/data_type.h"
#include "core/text.h"

namespace dnnshim {

Key word_key(std::string name, std::string_view choices, std::string_view fallback) {
  if (fallback.empty()) fallback = choices.substr(0, choices.find(' '));
  return {std::move(name), Key::Kind::word, std::string(fallback), std::string(choices)};
}

Key number_key(std::string name, double fallback) {
  return {std::move(name), Key::Kind::number, exact_text(fallback)};
}

Key count_key(std::string name, std::int64_t fallback) {
  return {std::move(name), Key::Kind::count, std::to_string(fallback)};
}

Key integers_key(std::string name, std::string fallback) {
  return {std::move(name), Key::Kind::integers, std::move(fallback)};
}

Key shown(Key key) {
  key.always_shown = true;
  return key;
}

Key type_key(std::string_view choices) { return shown(word_key("type", choices, "f32")); }
Key dims_key() { return shown({"dims", Key::Kind::dims}); }
Key layout_key() { return shown(word_key("layout", "nchw nhwc")); }
Key strides_key(const std::string& tensor) { return {tensor + ".strides", Key::Kind::strides}; }
Key offset_key(const std::string& tensor) { return count_key(tensor + ".offset", 0); }
Key nan_key() { return word_key("nan", "skip propagate"); }
Key in_place_key() { return word_key("inplace", "no yes"); }
Key engine_key() { return {"engine", Key::Kind::text, kHeuristicEngine}; }

std::string field_text(const Key& key, std::string_view value) {
  return key.always_shown || value != key.fallback ? concat(" ", key.name, "=", value) : "";
}

std::string type_word(cudnnDataType_t type) {
  const std::string_view name = facts_of(type).name;
  return name.empty() ? std::to_string(static_cast<int>(type)) : std::string(name);
}

std::string layout_word(const TensorLayout& tensor) {
  if (tensor.is_packed()) return "nchw";
  if (tensor.is_packed(true)) return "nhwc";
  Integers strides(tensor.shape.rank);
  for (int d = 0; d < tensor.shape.rank; ++d) strides[d] = tensor.shape.dims[d] == 1 ? 1 : tensor.strides[d];
  return joined(strides);
}

std::string value_text(double value, cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? exact_text(value) : exact_float_text(static_cast<float>(value));
}

std::string enumerator_word(std::string_view names, int value, char separator) {
  if (names.empty() || value < 0 || value > std::ranges::count(names, separator))
    return std::to_string(value);
  for (; value > 0; --value) names.remove_prefix(names.find(separator) + 1);
  return std::string(names.substr(0, names.find(separator)));
}

}  // namespace dnnshim
