#pragma once

#include <cudnn.h>

#include <tuple>

#include "core/status.h"
#include "ops/convolution/check.h"
#include "ops/convolution/trials.h"

// The calls that choose an algorithm and size its workspace.
namespace dnnshim::convolution {

struct Ranked {
  int algorithm = 0;
  Outcome outcome;
};

struct Finding {
  std::array<Ranked, CUDNN_CONVOLUTION_FWD_ALGO_COUNT> results;  // no direction has more ids
  int count = 0;                                                 // of those to give
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

struct Trial {
  enum Kind : std::uint8_t { none, on_own_memory, on_callers_memory };

  Kind kind = none;
  Operands operands = {};
  Workspace workspace = {};
};

Status count_algorithms(cudnnHandle_t handle, Direction direction, int* count);
Status measure_workspace(cudnnHandle_t handle, const Described& described, int algorithm, std::size_t* bytes);
Status search(cudnnHandle_t handle, const Described& described, const Trial& trial, int requested,
              const int* returned, const void* results, Finding& finding);

// The three directions' functions differ only in the order of their tensors and the type of their results.
// `First` and `Second` are the inputs' descriptors.
template <Direction kDirection, class First, class Second, class Output, class Result>
class Queries {
 public:
  using Algorithm = decltype(Result::algo);

  static Status max_count(cudnnHandle_t handle, int* count) {
    return count_algorithms(handle, kDirection, count);
  }

  static Status workspace(cudnnHandle_t handle, First first, Second second,
                          cudnnConvolutionDescriptor_t convolution, Output output, Algorithm algorithm,
                          std::size_t* bytes) {
    return measure_workspace(handle, describe(first, second, convolution, output), algorithm, bytes);
  }

  static Status suggest(cudnnHandle_t handle, First first, Second second,
                        cudnnConvolutionDescriptor_t convolution, Output output, int requested, int* returned,
                        Result* results) {
    return report(handle, describe(first, second, convolution, output), {Trial::none}, requested, returned,
                  results);
  }

  static Status find(cudnnHandle_t handle, First first, Second second,
                     cudnnConvolutionDescriptor_t convolution, Output output, int requested, int* returned,
                     Result* results) {
    return report(handle, describe(first, second, convolution, output), {Trial::on_own_memory}, requested,
                  returned, results);
  }

  static Status find_with(cudnnHandle_t handle, First first, const void* first_data, Second second,
                          const void* second_data, cudnnConvolutionDescriptor_t convolution, Output output,
                          void* output_data, int requested, int* returned, Result* results, void* workspace,
                          std::size_t workspace_bytes) {
    const auto [x, w, y] = by_part(first_data, second_data, output_data);
    return report(handle, describe(first, second, convolution, output),
                  {Trial::on_callers_memory, {{x, w, y}, output_data}, {workspace, workspace_bytes}},
                  requested, returned, results);
  }

 private:
  // As image, filter and result.
  static auto by_part(auto first, auto second, auto output) {
    if constexpr (kDirection == Direction::forward) {
      return std::tuple(first, second, output);
    } else if constexpr (kDirection == Direction::backward_data) {
      return std::tuple(output, first, second);
    } else {
      return std::tuple(first, output, second);
    }
  }

  static Described describe(First first, Second second, cudnnConvolutionDescriptor_t convolution,
                            Output output) {
    const auto [x, w, y] = by_part(first, second, output);
    return {kDirection, convolution, x, w, y};
  }

  static Status report(cudnnHandle_t handle, const Described& described, const Trial& trial, int requested,
                       int* returned, Result* results) {
    Finding finding;
    DNNSHIM_TRY(search(handle, described, trial, requested, returned, results, finding));
    if (returned != nullptr) *returned = finding.count;
    for (int i = 0; i < finding.count; ++i) {
      const auto& [algorithm, outcome] = finding.results[i];
      results[i] = {static_cast<Algorithm>(algorithm),
                    outcome.status,
                    outcome.milliseconds,
                    outcome.choice.workspace,
                    CUDNN_DETERMINISTIC,
                    finding.math,
                    {}};
    }
    return {};
  }
};

using ForwardQueries = Queries<Direction::forward, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t,
                               cudnnTensorDescriptor_t, cudnnConvolutionFwdAlgoPerf_t>;
using DataQueries = Queries<Direction::backward_data, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t,
                            cudnnTensorDescriptor_t, cudnnConvolutionBwdDataAlgoPerf_t>;
using FilterQueries = Queries<Direction::backward_filter, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                              cudnnFilterDescriptor_t, cudnnConvolutionBwdFilterAlgoPerf_t>;

}  // namespace dnnshim::convolution
