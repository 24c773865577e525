#pragma once

#include <string>
#include <vector>

#include "core/tensor_view.h"

// Small graphs, in the text that a trace has.
namespace dnnshim::test {

// Each call adds a descriptor, and gives the text that refers to it. `more` is further attributes, each after
// a comma; one that comes twice is set twice.
class GraphText {
 public:
  std::string add(const std::string& node);
  std::string operation(const std::string& node);
  std::string tensor(std::int64_t uid, const Integers& dims, const std::string& more = "");
  std::string pointwise(const std::string& mode, const std::string& more);

  // An operation graph of the operations since the last one.
  std::string nested();
  std::string finish();

 private:
  std::string text_ = "v1";
  std::string operations_;
  int count_ = 0;
};

inline const std::string kVirtual = ",is_virtual=bool:1";

// Tensors 1, 2 and 3 are the image, the 3x3 filter and the result, all channels last. The result is as large
// as the image.
struct ConvolutionGraph {
  std::string direction = "forward";
  std::string type = "f32";
  std::int64_t channels = 2;
  std::int64_t groups = 1;
  std::int64_t side = 3;
  bool is_fused = false;  // then 0 times tensor 4, a bias in tensor 5, and ReLU

  std::string text() const;
};

// Tensor 3 is the rows' sums of the product of tensors 1 (2x3) and 2 (3x2), times tensor 4, which is passed
// by value, plus a constant 0.5. Our engine needs a workspace for it.
std::string scaled_sums();

// Tensor 2 is the 8 elements of tensor 1 after dropout.
std::string dropout();

// SDPA_FWD of tensors 1 to 3 (1x1x2x8) into tensor 4. A nested graph adds tensor 5 (1x1x2x2) to the scores.
std::string biased_attention();

// SDPA_FWD in bf16, with one query for each head.
std::string decoding(std::int64_t keys, std::int64_t heads = 2);

// An operation that only cuDNN computes, from tensors 1 and 2 to tensor 3.
std::string rotary_embedding();

// Those that we compute, and a few other operations.
std::vector<std::string> sample_graphs();

// Our plan's JSON with the checksum that its contents now have.
std::string resealed(const std::string& json);

}  // namespace dnnshim::test
