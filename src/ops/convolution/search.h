#pragma once

#include <cudnn.h>

#include <tuple>

#include "core/status.h"
#include "ops/convolution/check.h"

// The calls that choose an algorithm and size its workspace.
namespace dnnshim::convolution {

// What a search learns. It holds for every algorithm id.
struct Finding {
  int count = 0;            // of the results to give
  float milliseconds = -1;  // as in cuDNN, for what was not run
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

enum class Trial : std::uint8_t { none, on_own_memory, on_callers_memory };

Status count_algorithms(cudnnHandle_t handle, Direction direction, int* count);
Status measure_workspace(cudnnHandle_t handle, const Described& described, int algorithm, std::size_t* bytes);
Status search(cudnnHandle_t handle, const Described& described, Trial trial, const Operands& operands,
              int requested, const int* returned, const void* results, Finding& finding);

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
    return report(handle, describe(first, second, convolution, output), Trial::none, {}, requested, returned,
                  results);
  }

  static Status find(cudnnHandle_t handle, First first, Second second,
                     cudnnConvolutionDescriptor_t convolution, Output output, int requested, int* returned,
                     Result* results) {
    return report(handle, describe(first, second, convolution, output), Trial::on_own_memory, {}, requested,
                  returned, results);
  }

  static Status find_with(cudnnHandle_t handle, First first, const void* first_data, Second second,
                          const void* second_data, cudnnConvolutionDescriptor_t convolution, Output output,
                          void* output_data, int requested, int* returned, Result* results, void*,
                          std::size_t) {
    const auto [x, w, y] = by_part(first_data, second_data, output_data);
    return report(handle, describe(first, second, convolution, output), Trial::on_callers_memory,
                  {{x, w, y}, output_data}, requested, returned, results);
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

  static Status report(cudnnHandle_t handle, const Described& described, Trial trial,
                       const Operands& operands, int requested, int* returned, Result* results) {
    Finding finding;
    DNNSHIM_TRY(search(handle, described, trial, operands, requested, returned, results, finding));
    if (returned != nullptr) *returned = finding.count;
    for (int i = 0; i < finding.count; ++i) {
      // Id 1 comes first: programs that want repeatable gradients know id 0 as the one that adds with
      // atomics.
      const auto algorithm = static_cast<Algorithm>(i < 2 ? 1 - i : i);
      results[i] = {
          algorithm, CUDNN_STATUS_SUCCESS, finding.milliseconds, 0, CUDNN_DETERMINISTIC, finding.math, {}};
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
