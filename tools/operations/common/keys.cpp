#include "operations/common/keys.h"

#include <algorithm>

#include "problems/saved_inputs.h"
#include "support/error.h"
#include "worker/library.h"

namespace dnnshim::harness {

Keys joined_keys(std::initializer_list<Keys> parts) {
  Keys keys;
  for (const Keys& part : parts) keys.insert(keys.end(), part.begin(), part.end());
  return keys;
}

Key word_key(const std::string& name, const std::string& choices, const std::string& fallback) {
  const Words words = split(choices, " ");
  return {name, Key::Kind::word, fallback.empty() ? words.front() : fallback, words};
}

Key number_key(const std::string& name, const std::string& fallback) {
  Key key{name, Key::Kind::number, ""};
  key.fallback = canonical_value(key, fallback);
  return key;
}

Key shown(Key key) {
  key.always_shown = true;
  return key;
}

Keys blend_keys() { return {number_key("alpha", "1"), number_key("beta", "0")}; }

Key in_place_key() { return word_key("inplace", "no yes"); }

Keys closing_keys(const std::string& more_misuses, const std::string& data_fallback) {
  return {{"data", Key::Kind::data, data_fallback},
          {"seed", Key::Kind::count, "0"},
          saved_inputs_key(),
          word_key("misuse", concat("none ", more_misuses,
                                    " null_handle null_input null_output null_input_desc null_output_desc ",
                                    join(tensor_misuses(), " ")))};
}

int choice_of(const Fields& fields, const std::string& key) {
  for (const Key& known : operation_named(fields.operation).keys) {
    if (known.name == key)
      return static_cast<int>(std::ranges::find(known.choices, fields[key]) - known.choices.begin());
  }
  throw Error(fields.operation, " has no key ", key);
}

double scalar_of(const Fields& fields, const std::string& key) {
  return Scalar(fields.type("type"), fields.number(key)).value();
}

void draw_type_and_layout(Random& random, Fields& fields) {
  fields.values["type"] = random.pick({"f32", "f32", "f32", "f16", "f16", "bf16", "f64"});
  fields.values["layout"] = random.pick({"nchw", "nchw", "nhwc"});
}

void draw_blend(Random& random, Fields& fields) {
  if (!random.percent(20)) return;
  fields.values["alpha"] = random.pick({"1", "2", "-0.75", "0", "0.1"});
  fields.values["beta"] = random.pick({"0", "1", "0.5", "-2"});
}

}  // namespace dnnshim::harness
