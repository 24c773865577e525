#include <algorithm>

#include "observe/graph/convolution_words.h"
#include "operations/common/keys.h"
#include "operations/convolution/family.h"
#include "ops/convolution/methods.h"
#include "problems/saved_inputs.h"
#include "replay/backend_plan.h"
#include "replay/convolution_problem.h"

namespace dnnshim::harness {
namespace {

using namespace convolution;

constexpr const char* kFusedOperation = "convolution_bias_activation";

std::string canonical_engine_or_race(const std::string& text) {
  return is_among(lower_case(text), kRaces) ? lower_case(text) : engine_key().canonical(text);
}

// Methods with several plans are named by those.
Words plan_names() {
  Words names = {"depthwise_channels", "depthwise_planes", "depthwise_wide", "depthwise_direct",
                 "dense_planes",       "dense_images",     "dense_gathered"};
  for (const Method& method : methods()) {
    if (method.name != "depthwise") names.emplace_back(method.name);
  }
  return names;
}

template <Direction kDirection, bool kIsFused = false>
Operation describe() {
  const graph::ConvolutionWords& words = graph::words_of(kDirection);
  Words names(words.names.begin(), words.names.end());
  if (kIsFused) names.emplace_back("z");
  const Words types = {"f16", "bf16", "f32", "f64"};
  Keys keys = tensor_keys(names);
  keys.front().choices = types;
  Key engine = engine_key();
  engine.canonical = canonical_engine_or_race;
  const auto after_layout =
      std::find_if(keys.begin(), keys.end(), [](auto& key) { return key.name == "layout"; }) + 1;
  keys.insert(after_layout,
              {{"filters", Key::Kind::count, "1", {}, true},
               axes_key("window", "1", true),
               axes_key("pad", "0"),
               axes_key("pad_after", ""),
               axes_key("stride", "1"),
               axes_key("dilation", "1"),
               {"groups", Key::Kind::count, "1"},
               word_key("flip", "no yes"),
               {"compute", Key::Kind::word, "", types},
               math_key(),
               kIsFused ? word_key("activation", "relu identity") : word_key("api", "graph legacy"),
               engine});
  if (kIsFused) keys.push_back(in_place_key());
  keys.insert(keys.end(), {{"alpha", Key::Kind::number, "1"},
                           {"beta", Key::Kind::number, "0"},
                           {"data", Key::Kind::data, "unit"},
                           {"seed", Key::Kind::count, "0"},
                           saved_inputs_key()});
  const auto make = [](const Fields& fields) -> std::unique_ptr<Problem> {
    return std::make_unique<ConvolutionProblem>(kDirection, fields);
  };
  const auto draw = [](Random& random, std::int64_t elements, Fields& fields) {
    const auto& parts = graph::words_of(kDirection).names;
    draw_convolution(random, elements, {parts.begin(), parts.end()}, fields);
  };
  return {kIsFused ? kFusedOperation : words.operation, keys, make, draw, kIsFused ? 3 : 6, plan_names()};
}

}  // namespace

std::vector<Operation> convolution_operations() {
  return {describe<Direction::forward>(),
          describe<Direction::backward_data>(),
          describe<Direction::backward_filter>(),
          describe<Direction::forward, true>(),
          bias_gradient_operation(),
          columns_operation()};
}

}  // namespace dnnshim::harness
