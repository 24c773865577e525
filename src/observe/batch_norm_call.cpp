#include "observe/batch_norm_call.h"

#include <algorithm>

#include "core/descriptors/activation.h"
#include "core/text.h"
#include "observe/problem_writer.h"

namespace dnnshim::observe {
namespace {

// Where a function has its arguments; 0 for those that it lacks. A tensor's position is its descriptor's.
struct Positions {
  std::string_view function;
  std::string_view pass;
  std::string_view api;
  std::size_t alpha = 0;  // then beta, and in a backward pass the parameters' alpha and beta
  std::size_t x = 0;
  std::size_t dy = 0;
  std::size_t addend = 0;
  std::size_t result = 0;
  std::size_t scale = 0;
  std::size_t dscale = 0;  // then dbias
  std::size_t factor = 0;
  std::size_t estimates = 0;  // mean, then variance
  std::size_t epsilon = 0;
  std::size_t saved = 0;  // mean, then inverse deviation
  std::size_t activation = 0;
  std::size_t groups = 0;
};

// clang-format off
constexpr Positions kFunctions[] = {
    //                                                             alpha x dy add res scale dscale factor est eps saved act groups
    {"cudnnBatchNormalizationForwardInference",  "inference", "plain", 2, 4,  0,  0,  6,  8,  0,  0, 11, 13,  0,  0,  0},
    {"cudnnBatchNormalizationForwardTraining",   "training",  "plain", 2, 4,  0,  0,  6,  8,  0, 11, 12, 14, 15,  0,  0},
    {"cudnnBatchNormalizationBackward",          "backward",  "plain", 2, 6,  8,  0, 10, 12, 14,  0,  0, 16, 17,  0,  0},
    {"cudnnBatchNormalizationForwardTrainingEx", "training",  "ex",    3, 5,  0,  7,  9, 11,  0, 14, 15, 17, 18, 20,  0},
    {"cudnnBatchNormalizationBackwardEx",        "backward",  "ex",    3, 7, 11, 13, 15, 17, 20,  0,  0, 22, 23, 25,  0},
    {"cudnnNormalizationForwardInference",       "inference", "norm",  4, 6,  0, 14, 17,  8,  0,  0, 12, 19,  0, 16, 20},
    {"cudnnNormalizationForwardTraining",        "training",  "norm",  4, 6,  0, 19, 21,  8,  0, 11, 13, 15, 16, 18, 27},
    {"cudnnNormalizationBackward",               "backward",  "norm",  4, 8, 12, 14, 16, 18, 21,  0,  0, 23, 25, 27, 32},
};
// clang-format on

class BatchNormDecoder {
 public:
  BatchNormDecoder(const Invocation& invocation, const Positions& at, Call& call)
      : invocation_(invocation),
        at_(at),
        writer_(invocation, call, concat("batch_norm_", at.pass)),
        is_backward_(at.pass == "backward"),
        ops_(at.api == "plain" ? 0 : invocation.argument<int>(2)) {}

  bool decode() {
    write_variant();
    add_tensors();
    writer_.end_placed_tensors();
    writer_.input("scale", at_.scale);
    if (!is_backward_ || ops_ == CUDNN_BATCHNORM_OPS_BN_ACTIVATION)
      writer_.input("bias", at_.scale, at_.scale + 2);
    writer_.place_and_blend(is_backward_ ? "dx" : "y", at_.alpha, at_.alpha + 1, is_backward_ ? "dy" : "x");
    if (is_backward_) add_parameter_gradients();
    const auto epsilon = invocation_.argument<double>(at_.epsilon);
    writer_.require(epsilon >= 0);
    writer_.number("eps", epsilon, 1e-5);
    if (at_.factor != 0) add_running_statistics();
    if (at_.saved != 0) add_saved_statistics();
    if (at_.pass == "inference") {
      writer_.input("mean", at_.scale, at_.estimates);
      writer_.input("variance", at_.scale, at_.estimates + 1);
    }
    return writer_.finish();
  }

 private:
  bool is_given(std::size_t position) const { return invocation_.argument<const void*>(position) != nullptr; }

  void write_variant() {
    int mode = invocation_.argument<int>(1);
    if (at_.api == "norm") {
      const bool is_persistent =
          invocation_.argument<int>(3) == CUDNN_NORM_ALGO_PERSIST && mode == CUDNN_NORM_PER_CHANNEL;
      writer_.require(invocation_.argument<int>(at_.groups) == 1 && mode <= CUDNN_NORM_PER_CHANNEL &&
                      (is_persistent || invocation_.argument<int>(3) == CUDNN_NORM_ALGO_STANDARD));
      if (is_persistent) mode = CUDNN_BATCHNORM_SPATIAL_PERSISTENT;
    }
    writer_.word("mode", "per_activation|spatial|persistent", mode);
    writer_.field("api", at_.api, "plain");
    writer_.word("fuse", "none|relu|add_relu", ops_, "none");
    if (ops_ == CUDNN_BATCHNORM_OPS_BN) return;
    const auto* activation = invocation_.argument<cudnnActivationDescriptor_t>(at_.activation);
    writer_.require(activation != nullptr && activation->mode == CUDNN_ACTIVATION_RELU);
  }

  void add_tensors() {
    const bool adds = ops_ == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION;
    writer_.input("x", at_.x);
    if (is_backward_) writer_.input("dy", at_.dy);
    if (adds && is_backward_) writer_.output("dz", at_.addend);
    if (adds && !is_backward_) writer_.input("z", at_.addend);
    writer_.output(is_backward_ ? "dx" : "y", at_.result);
    writer_.require_alike();
  }

  void add_parameter_gradients() {
    writer_.scalar("param_alpha", at_.alpha + 2, 1);
    const bool is_read = writer_.scalar("param_beta", at_.alpha + 3, 0) != 0;
    const auto add = is_read ? &ProblemWriter::updated : &ProblemWriter::output;
    (writer_.*add)("dscale", at_.scale, at_.dscale);
    (writer_.*add)("dbias", at_.scale, at_.dscale + 1);
  }

  void add_running_statistics() {
    const auto factor = invocation_.argument<double>(at_.factor);
    const bool has_mean = is_given(at_.estimates);
    const bool has_variance = is_given(at_.estimates + 1);
    if (has_mean || has_variance) writer_.number("factor", factor, 0.1);
    writer_.word("running", "no|mean|variance|yes", (has_mean ? 1 : 0) + (has_variance ? 2 : 0), "yes");
    if (has_mean) writer_.updated("running_mean", at_.scale, at_.estimates);
    if (has_variance) writer_.updated("running_variance", at_.scale, at_.estimates + 1);
  }

  void add_saved_statistics() {
    if (!is_given(at_.saved) && !is_given(at_.saved + 1)) return writer_.field("saved", "no");
    const auto add = is_backward_ ? &ProblemWriter::input : &ProblemWriter::output;
    (writer_.*add)("mean", at_.scale, at_.saved);
    (writer_.*add)("inverse_deviation", at_.scale, at_.saved + 1);
  }

  const Invocation& invocation_;
  const Positions& at_;
  ProblemWriter writer_;
  bool is_backward_;
  int ops_;
};

}  // namespace

bool decode_batch_norm(const Invocation& invocation, Call& call) {
  const Positions* at = std::ranges::find(kFunctions, invocation.function, &Positions::function);
  return at != std::end(kFunctions) && BatchNormDecoder(invocation, *at, call).decode();
}

}  // namespace dnnshim::observe
