#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor_view.h"
#include "core/words.h"

// The grammar of problem strings: an operation's name, and then `key=value` for each of its keys.
namespace dnnshim {

struct Key {
  enum class Kind : std::uint8_t { word, dims, strides, integers, count, number, data, text };

  std::string name;
  Kind kind = Kind::word;
  std::string fallback{};  // the value when the key is left out
  std::string choices{};   // of a word, separated by spaces
  bool always_shown = false;

  // The harness's own reader, in place of that of the kind.
  std::string (*canonical)(const std::string& value) = nullptr;
};

using Keys = std::vector<Key>;

inline constexpr std::string_view kFloatingTypeWords = "f16 bf16 f32 f64";
inline constexpr std::string_view kElementTypeWords = "f16 bf16 f32 f64 int8";

// The fallback is the first choice, unless one is given.
Key word_key(std::string name, std::string_view choices, std::string_view fallback = "");
Key number_key(std::string name, double fallback);
Key count_key(std::string name, std::int64_t fallback);
Key integers_key(std::string name, std::string fallback = "");  // one whole number or several, such as 3x3

// The same key, printed even at its fallback.
Key shown(Key key);

// The keys that most operations have.
Key type_key(std::string_view choices = kElementTypeWords);
Key dims_key();
Key layout_key();
Key strides_key(const std::string& tensor);
Key offset_key(const std::string& tensor);
Key nan_key();
Key in_place_key();

// Which engine of the graph API runs a problem: an index, or by default the heuristics' first.
inline constexpr const char* kHeuristicEngine = "heuristic";
Key engine_key();

// " key=value", or nothing where the value goes without saying.
std::string field_text(const Key& key, std::string_view value);

// Its number if it has no name.
std::string type_word(cudnnDataType_t type);

// nchw, nhwc, or the strides. That of a dimension of 1 means nothing, and is written as 1.
std::string layout_word(const TensorLayout& tensor);

// The shortest text that reads back the same: as a double beside f64 tensors, else as a float.
std::string value_text(double value, cudnnDataType_t type = CUDNN_DATA_DOUBLE);

// The name at that place among words that `separator` divides, or else the number.
std::string enumerator_word(std::string_view names, int value, char separator = ' ');

}  // namespace dnnshim
