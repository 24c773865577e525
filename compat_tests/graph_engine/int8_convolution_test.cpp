#include <algorithm>
#include <random>

#include "emulated_engine.h"
#include "graph/interpreter.h"
#include "graph_run.h"
#include "graph_texts.h"
#include "support/catch.h"

namespace dnnshim::test {
namespace {

using graph::plain::ConvolutionStep;

// A 3x3 layer of 8 filters on a 4x4 image.
struct Int8Layer {
  Int8Layer(std::int64_t channels, bool is_channels_last, const std::string& type, bool is_scaled = false) {
    text.is_channels_last = is_channels_last;
    const Integers result{1, 8, 2, 2};
    x = text.tensor("int8", {1, channels, 4, 4});
    w = text.tensor("int8", {8, channels, 3, 3});
    y = text.tensor(type, result);
    const int sums = is_scaled ? text.inner(result, "int32") : y;
    const int geometry = text.node(
        concat("convolution(comp_type=type:int32,conv_mode=", CUDNN_TYPE_CONVOLUTION_MODE,
               ":1,spatial_dims=2,pre_paddings=0x0,post_paddings=0x0,dilations=1x1,filter_strides=1x1)"));
    text.operation(concat("convolution_forward(conv_desc=@", geometry, ",x=@", x, ",w=@", w, ",y=@", sums,
                          ",alpha=float:1,beta=float:0)"),
                   sums);
    if (is_scaled) text.pointwise("mul", sums, text.scalar("0.000244140625"), y);
  }

  // Runs on bytes from `least` to 127, checks every bit against the interpreter, and names the method.
  std::string_view run(int least) const {
    GraphRun plain(text.text());
    GraphRun interpreted(text.text());
    std::mt19937 random(1);
    for (const int input : {x, w}) {
      std::ranges::generate(plain.buffer_of(input),
                            [&] { return static_cast<std::byte>(least + random() % (128 - least)); });
      std::ranges::copy(plain.buffer_of(input), interpreted.buffer_of(input).begin());
    }
    const graph::plain::Plan plan = graph::plain::make_plan(plain.lowered, kHopperFacts, false);
    run_emulated(plain.lowered, plan, plain.addresses, false);
    graph::interpret(interpreted.lowered, interpreted.addresses);
    CHECK(std::ranges::equal(plain.buffer_of(y), interpreted.buffer_of(y)));
    const auto step = std::ranges::find_if(
        plan.steps, [](const auto& any) { return std::holds_alternative<ConvolutionStep>(any); });
    return convolution::methods()[std::get<ConvolutionStep>(*step).planned.choice.method].name;
  }

  GraphText text;
  int x;
  int w;
  int y;
};

TEST_CASE("a graph's int8 convolution runs on integer tensor cores") {
  const std::int64_t channels = GENERATE(4, 128);
  const bool is_channels_last = GENERATE(true, false);
  const std::string type = GENERATE("int8", "f32", "bf16");
  const bool is_scaled = GENERATE(false, true);
  CAPTURE(channels, is_channels_last, type, is_scaled);
  CHECK(Int8Layer(channels, is_channels_last, type, is_scaled).run(-128) == "integer");
}

TEST_CASE("int32 sums of int8 keep every digit, also above 2^24") {
  CHECK(Int8Layer(64, true, "int32").run(120) == "integer");
  CHECK(Int8Layer(256, true, "int32").run(120) != "integer");
}

TEST_CASE("int8 in channels-last needs no workspace") {
  for (const char* type : {"int8", "f32"}) {
    const graph::Lowered lowered = lowered_of(Int8Layer(128, true, type).text.text());
    CHECK(graph::plain::make_plan(lowered, kHopperFacts, false).workspace_bytes == 0);
  }
}

}  // namespace
}  // namespace dnnshim::test
