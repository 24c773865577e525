#include "operations/common/keys.h"
#include "operations/convolution/family.h"
#include "ops/convolution/methods.h"
#include "problems/saved_inputs.h"
#include "replay/convolution_problem.h"

namespace dnnshim::harness::convolution_family {
namespace {

using namespace convolution;

std::string canonical_engine_or_race(const std::string& text) {
  return is_among(lower_case(text), kRaces) ? lower_case(text) : canonical_engine(text);
}

// Methods with several plans are named by those. Plans are made for Hopper, where two methods never come
// first.
Words plan_names() {
  Words names = {"depthwise_channels", "depthwise_planes", "depthwise_wide", "depthwise_runs",
                 "depthwise_direct",   "dense_planes",     "dense_images",   "dense_gathered"};
  for (const Method& method : methods()) {
    if (method.name != "depthwise" && method.name != "halo_after_dense" && method.name != "dense_split")
      names.emplace_back(method.name);
  }
  return names;
}

template <Direction kDirection, bool kIsFused = false>
Operation describe() {
  FieldList list = fields_of(Stated{.problem = {kDirection}, .is_fused = kIsFused});
  read_with(canonical_engine_or_race, "engine", list.keys);
  Keys keys = with_axes_readers(list.keys);
  keys.insert(keys.end(), {{"data", Key::Kind::data, "unit"}, count_key("seed", 0), saved_inputs_key()});
  const auto make = [](const Fields& fields) -> std::unique_ptr<Problem> {
    return std::make_unique<ConvolutionProblem>(kDirection, fields);
  };
  const auto draw = [](Random& random, std::int64_t elements, Fields& fields) {
    const Described parts{kDirection};
    draw_convolution(random, elements, {parts.name(kImage), parts.name(kFilter), parts.name(kResult)},
                     fields);
  };
  return {list.operation, keys, make, draw, kIsFused ? 3 : 6, plan_names()};
}

}  // namespace

std::vector<Operation> operations() {
  return {describe<Direction::forward>(),
          describe<Direction::backward_data>(),
          describe<Direction::backward_filter>(),
          describe<Direction::forward, true>(),
          bias_gradient_operation(),
          columns_operation()};
}

}  // namespace dnnshim::harness::convolution_family
