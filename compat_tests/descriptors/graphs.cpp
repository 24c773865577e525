#include "descriptors/graphs.h"

#include <utility>

#include "core/text.h"
#include "core/words.h"

namespace dnnshim::test {
namespace {

std::string listed(const Integers& values) {
  std::string text;
  for (const std::int64_t value : values) text += concat(text.empty() ? "" : "x", value);
  return text;
}

std::string layer_norm() {
  GraphText g;
  const std::string x = g.tensor(1, {2, 4, 1, 1});
  const std::string scale = g.tensor(2, {1, 4, 1, 1});
  const std::string epsilon = g.tensor(3, {1, 1, 1, 1}, ",is_by_value=bool:1");
  const std::string mean = g.tensor(4, {2, 1, 1, 1});
  const std::string inverse = g.tensor(5, {2, 1, 1, 1});
  g.operation(concat("operation_norm_forward(operation_norm_fwd_mode=", CUDNN_TYPE_NORM_MODE,
                     ":0,operation_norm_fwd_phase=", CUDNN_TYPE_NORM_FWD_PHASE,
                     ":1,operation_norm_fwd_xdesc=", x, ",operation_norm_fwd_scale_desc=", scale,
                     ",operation_norm_fwd_epsilon_desc=", epsilon, ",operation_norm_fwd_mean_desc=", mean,
                     ",operation_norm_fwd_inv_variance_desc=", inverse,
                     ",operation_norm_fwd_ydesc=", g.tensor(6, {2, 4, 1, 1}), ")"));
  return g.finish();
}

std::string pooling() {
  GraphText g;
  const auto twice = [](int value) { return concat(CUDNN_TYPE_FRACTION, ":", value, "/1/", value, "/1"); };
  const std::string window =
      g.add(concat("resample(mode=", CUDNN_TYPE_RESAMPLE_MODE, ":", CUDNN_RESAMPLE_MAXPOOL,
                   ",spatial_dims=2,window_dims=", twice(2), ",strides=", twice(2),
                   ",pre_paddings=", twice(0), ",post_paddings=", twice(0), ")"));
  const std::string x = g.tensor(1, {1, 2, 4, 4});
  g.operation(concat("operation_resample_fwd(desc=", window, ",xdesc=", x,
                     ",ydesc=", g.tensor(2, {1, 2, 2, 2}), ")"));
  return g.finish();
}

std::string rearrangement() {
  GraphText g;
  const std::string x = g.tensor(1, {2, 3, 4});
  const std::string turned = g.tensor(2, {2, 4, 3}, kVirtual);
  const std::string cut = g.tensor(3, {2, 2, 3}, kVirtual);
  const std::string joined = g.tensor(4, {2, 6, 3}, kVirtual);
  g.operation(concat("operation_transpose(xdesc=", x, ",ydesc=", turned, ",permutation=0x2x1)"));
  g.operation(concat("operation_slice(xdesc=", turned, ",ydesc=", cut,
                     ",start_indices=0x1x0,limit_indices=2x4x3,strides=1x2x1)"));
  g.operation(concat("operation_concat(axis=1,input_descs=", turned, "/", cut.substr(1),
                     ",output_desc=", joined, ")"));
  g.operation(concat("operation_reshape(xdesc=", joined, ",ydesc=", g.tensor(5, {1, 4, 9}), ")"));
  return g.finish();
}

}  // namespace

std::string GraphText::add(const std::string& node) {
  text_ += ";" + node;
  return concat("@", count_++);
}

std::string GraphText::operation(const std::string& node) {
  operations_ += concat(operations_.empty() ? "@" : "/", count_);
  return add(node);
}

std::string GraphText::tensor(std::int64_t uid, const Integers& dims, const std::string& more) {
  Integers strides(dims.size(), 1);
  for (std::size_t d = dims.size() - 1; d > 0; --d) strides[d - 1] = strides[d] * dims[d];
  return add(concat("tensor(data_type=type:f32,dimensions=", listed(dims), ",strides=", listed(strides),
                    ",unique_id=", uid, ",byte_alignment=16", more, ")"));
}

std::string GraphText::pointwise(const std::string& mode, const std::string& more) {
  const std::string settings = add(concat("pointwise(mode=pointwise:", mode, ",math_prec=type:f32)"));
  return operation(concat("operation_pointwise(pw_descriptor=", settings, more, ")"));
}

std::string GraphText::nested() {
  return add(concat("operationgraph(ops=", std::exchange(operations_, ""), ")"));
}

std::string GraphText::finish() {
  return concat(text_, ";operationgraph(ops=", operations_, ",handle=handle)");
}

std::string ConvolutionGraph::text() const {
  GraphText g;
  const auto tensor = [&](std::int64_t uid, std::int64_t n, std::int64_t c, std::int64_t h,
                          bool is_virtual = false) {
    return g.tensor(uid, {n, c, h, h},
                    concat(",strides=", listed({c * h * h, 1, c * h, c}),
                           is_virtual ? kVirtual : ",data_type=type:" + type));
  };
  const std::string x = tensor(1, 1, channels, side);
  const std::string w = tensor(2, channels, channels / groups, 3);
  const std::string y = tensor(is_fused ? 10 : 3, 1, channels, side, is_fused);
  const std::string geometry =
      g.add(concat("convolution(comp_type=type:f32,conv_mode=", CUDNN_TYPE_CONVOLUTION_MODE,
                   ":1,spatial_dims=2,pre_paddings=1x1,post_paddings=1x1,dilations=1x1,filter_strides=1x1)"));
  const bool is_forward = direction == "forward";
  const std::string prefix =
      is_forward ? ","
                 : concat(",operation_convolution_bwd_", direction.substr(direction.find('_') + 1), "_");
  const std::string attributes =
      concat(prefix, "conv_desc=", geometry, prefix, direction == "backward_data" ? "dx=" : "x=", x, prefix,
             direction == "backward_filter" ? "dw=" : "w=", w, prefix, is_forward ? "y=" : "dy=", y, prefix,
             "alpha=float:1", prefix, "beta=float:0");
  g.operation(concat("operation_convolution_", direction, "(", attributes.substr(1), ")"));
  if (!is_fused) return g.finish();
  const std::string z = tensor(4, 1, channels, side);
  const std::string bias = tensor(5, 1, channels, 1);
  const std::string added = tensor(11, 1, channels, side, true);
  const std::string biased = tensor(12, 1, channels, side, true);
  g.pointwise("add", concat(",xdesc=", y, ",bdesc=", z, ",ydesc=", added, ",alpha1=float:1,alpha2=float:0"));
  g.pointwise("add", concat(",xdesc=", added, ",bdesc=", bias, ",ydesc=", biased));
  g.pointwise("relu_fwd", concat(",xdesc=", biased, ",ydesc=", tensor(3, 1, channels, side)));
  return g.finish();
}

std::string scaled_sums() {
  GraphText g;
  const std::string a = g.tensor(1, {1, 2, 3});
  const std::string b = g.tensor(2, {1, 3, 2});
  const std::string product = g.tensor(10, {1, 2, 2}, kVirtual);
  const std::string sums = g.tensor(11, {1, 2, 1}, kVirtual);
  const std::string scaled = g.tensor(12, {1, 2, 1}, kVirtual);
  const std::string scale = g.tensor(4, {1, 1, 1}, ",is_by_value=bool:1");
  const std::string half =
      g.tensor(13, {1, 1, 1}, concat(",is_by_value=bool:1,constant_value=", CUDNN_TYPE_CHAR, ":0/0/0/63"));
  g.operation(concat("operation_matmul(adesc=", a, ",bdesc=", b, ",cdesc=", product,
                     ",desc=", g.add("matmul(comp_type=type:f32)"), ")"));
  g.operation(concat("operation_reduction(xdesc=", product, ",ydesc=", sums,
                     ",desc=", g.add("reduction(comp_type=type:f32)"), ")"));
  g.pointwise("mul", concat(",xdesc=", sums, ",bdesc=", scale, ",ydesc=", scaled));
  g.pointwise("add", concat(",xdesc=", scaled, ",bdesc=", half, ",ydesc=", g.tensor(3, {1, 2, 1})));
  return g.finish();
}

std::string dropout() {
  GraphText g;
  const std::string x = g.tensor(1, {1, 1, 2, 4});
  const std::string mask = g.tensor(10, {1, 1, 2, 4}, kVirtual);
  const std::string chance = g.add(
      concat("rng(distribution=", CUDNN_TYPE_RNG_DISTRIBUTION, ":0,bernoulli_dist_probability=double:0.5)"));
  g.operation(concat("operation_rng(ydesc=", mask, ",desc=", chance, ",seed=7)"));
  g.pointwise("mul", concat(",xdesc=", x, ",bdesc=", mask, ",ydesc=", g.tensor(2, {1, 1, 2, 4})));
  return g.finish();
}

std::string biased_attention() {
  GraphText g;
  const std::string scores = g.tensor(10, {1, 1, 2, 2}, kVirtual);
  const std::string bias = g.tensor(5, {1, 1, 2, 2});
  g.pointwise("add",
              concat(",xdesc=", scores, ",bdesc=", bias, ",ydesc=", g.tensor(11, {1, 1, 2, 2}, kVirtual)));
  std::string attributes = concat("subgraph=", g.nested(), ",subgraph_input_uid=10,subgraph_output_uid=11");
  std::int64_t uid = 0;
  for (const char* name : {",qdesc=", ",kdesc=", ",vdesc=", ",odesc="})
    attributes += name + g.tensor(++uid, {1, 1, 2, 8});
  g.operation(concat("operation_sdpa_fwd(", attributes, ")"));
  return g.finish();
}

std::string decoding(std::int64_t keys, std::int64_t heads) {
  GraphText g;
  const auto tensor = [&](std::int64_t uid, std::int64_t rows) {
    return g.tensor(uid, {1, heads, rows, 64}, ",data_type=type:bf16");
  };
  g.operation(concat("operation_sdpa_fwd(qdesc=", tensor(1, 1), ",kdesc=", tensor(2, keys),
                     ",vdesc=", tensor(3, keys), ",odesc=", tensor(4, 1), ")"));
  return g.finish();
}

std::string rotary_embedding() {
  GraphText g;
  const std::string x = g.tensor(1, {1, 1, 2, 8});
  const std::string angles = g.tensor(2, {2, 1, 1, 8});
  g.operation(concat("operation_rope_fwd(xdesc=", x, ",freqsdesc=", angles,
                     ",ydesc=", g.tensor(3, {1, 1, 2, 8}), ")"));
  return g.finish();
}

std::vector<std::string> sample_graphs() {
  return {ConvolutionGraph{}.text(),
          ConvolutionGraph{.direction = "backward_data", .type = "bf16", .channels = 8, .groups = 8}.text(),
          ConvolutionGraph{.direction = "backward_filter", .type = "f16", .channels = 8}.text(),
          ConvolutionGraph{.type = "f16", .channels = 8, .is_fused = true}.text(),
          scaled_sums(),
          dropout(),
          biased_attention(),
          layer_norm(),
          pooling(),
          rearrangement()};
}

std::string resealed(const std::string& json) {
  constexpr std::string_view kKey = R"(","check":")";
  const std::string body = json.substr(0, json.rfind(kKey));
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const unsigned char byte : body) hash = (hash ^ byte) * 0x100000001b3;
  return concat(body, kKey, hex_text(hash, 16), R"("})");
}

}  // namespace dnnshim::test
