#pragma once

#include "cuda/pack.cuh"
#include "ops/convolution/dense/kernels/work.h"

// From a block's sums to the output. They pass through shared memory, so that stores run along whichever way
// the output does.
namespace dnnshim::convolution::dense {

template <int kRows, int kColumns, int kThreads>
class Sums {
 public:
  static constexpr int kSharedBytes = kRows * (kColumns + 8) * sizeof(float) + kRows * sizeof(std::int64_t);

  // Each pitch spreads its own reads over the banks.
  __device__ Sums(void* shared, const Work& work, const Block& block)
      : offsets_(static_cast<std::int64_t*>(shared)),
        sums_(reinterpret_cast<float*>(offsets_ + kRows)),
        pitch_(kColumns + (work.walk == Walk::down_columns ? 4 : 8)),
        work_(work),
        block_(block) {
    static_assert(kThreads >= kRows);
    const Output& output = work.output;
    if (threadIdx.x < kRows) {
      offsets_[threadIdx.x] = output.row_offset(block.first_row + threadIdx.x) +
                              block.copy * output.copy_stride + block.split * output.split_stride +
                              block.first_column * output.column_stride;
    }
  }

  // A warp's 16 by 8 sums, as the matrix instructions deal them to its lanes.
  __device__ void put(int row, int column, float a, float b, float c, float d) const {
    const int lane = threadIdx.x % 32;
    float* first = sums_ + (row + lane / 4) * pitch_ + column + lane % 4 * 2;
    *reinterpret_cast<float2*>(first) = {a, b};
    *reinterpret_cast<float2*>(first + 8 * pitch_) = {c, d};
  }

  // After a barrier.
  template <class T>
  __device__ void store() const {
    if (sizeof(T) == sizeof(float) || work_.output.holds_partials) {
      store_as<float>();
    } else {
      store_as<T>();
    }
  }

 private:
  static constexpr int kQuads = kColumns / kQuad;

  template <class T>
  __device__ void store_as() const {
    const Output& output = work_.output;
    if (work_.walk == Walk::vectors) {
      output.beta == 0 ? store_vectors<T, false>() : store_vectors<T, true>();
    } else if (work_.walk == Walk::down_columns && output.beta == 0 && output.bias == nullptr &&
               !output.relu) {
      store_down_columns<T>();
    } else {
      store_elements<T>();
    }
  }

  __device__ float4 quad_at(int row, int column) const {
    return *reinterpret_cast<const float4*>(sums_ + row * pitch_ + column);
  }

  // NaN stays NaN.
  __device__ float activated(float value) const { return work_.output.relu && value <= 0 ? 0.0F : value; }

  template <class T>
  __device__ const T* first_bias() const {
    const Output& output = work_.output;
    return reinterpret_cast<const T*>(output.bias) + block_.copy * output.bias_copy_stride +
           block_.first_row * output.bias_row_stride + block_.first_column * output.bias_column_stride;
  }

  template <class T, bool kAddsPrior>
  __device__ void store_vectors() const {
    constexpr int kRowStep = kThreads / kQuads;
    constexpr int kInFlight = 4;
    const Output& output = work_.output;
    const int column = threadIdx.x % kQuads * kQuad;
    if (column >= block_.columns) return;
    float biases[kQuad] = {};
    if (output.bias != nullptr) {
#pragma unroll
      for (int k = 0; k < kQuad; ++k)
        biases[k] = static_cast<float>(first_bias<T>()[(column + k) * output.bias_column_stride]);
    }
#pragma unroll 1
    for (int first = threadIdx.x / kQuads; first < block_.rows; first += kInFlight * kRowStep) {
      float priors[kInFlight][kQuad];
      if constexpr (kAddsPrior) {
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          const int row = first + i * kRowStep < block_.rows ? first + i * kRowStep : first;
          cuda::widen(cuda::load<kQuad>(reinterpret_cast<const T*>(output.prior) + offsets_[row] + column),
                      priors[i]);
        }
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const int row = first + i * kRowStep;
        const float4 sums = quad_at(row, column);
        float values[kQuad] = {sums.x, sums.y, sums.z, sums.w};
#pragma unroll
        for (int k = 0; k < kQuad; ++k) {
          values[k] = output.alpha * values[k] + biases[k];
          if constexpr (kAddsPrior) values[k] += output.beta * priors[i][k];
          values[k] = activated(values[k]);
        }
        T* const to = reinterpret_cast<T*>(output.data) + offsets_[row] + column;
        if (row < block_.rows) cuda::store_whole(to, cuda::narrow<T, kQuad>(values));
      }
    }
  }

  template <class T>
  __device__ void store_down_columns() const {
    const Output& output = work_.output;
    const int row = threadIdx.x % kRows;
    if (row >= block_.rows) return;
    T* const line = reinterpret_cast<T*>(output.data) + offsets_[row];
#pragma unroll 2
    for (int column = threadIdx.x / kRows * kQuad; column < block_.columns;
         column += kThreads / kRows * kQuad) {
      const float4 sums = quad_at(row, column);
      const float values[kQuad] = {sums.x, sums.y, sums.z, sums.w};
#pragma unroll
      for (int k = 0; k < kQuad; ++k) {
        if (column + k < block_.columns)
          line[(column + k) * output.column_stride] = static_cast<T>(output.alpha * values[k]);
      }
    }
  }

  // Takes every case, an element at a time.
  template <class T>
  __device__ void store_elements() const {
    constexpr int kInFlight = 8;
    const Output& output = work_.output;
    const bool is_down = work_.walk == Walk::down_columns;
    const int row_step = is_down ? 0 : kThreads / kColumns;
    const int column_step = is_down ? kThreads / kRows : 0;
    const T* const prior = reinterpret_cast<const T*>(output.prior);
    const T* const bias = first_bias<T>();
    int row = is_down ? threadIdx.x % kRows : threadIdx.x / kColumns;
    int column = is_down ? threadIdx.x / kRows : threadIdx.x % kColumns;
    while (row < block_.rows && column < block_.columns) {
      std::int64_t offsets[kInFlight];
      float values[kInFlight];
      T priors[kInFlight] = {};
      T biases[kInFlight] = {};
#pragma unroll
      for (int k = 0; k < kInFlight; ++k, row += row_step, column += column_step) {
        offsets[k] = -1;
        if (row >= block_.rows || column >= block_.columns) continue;
        offsets[k] = offsets_[row] + column * output.column_stride;
        values[k] = sums_[row * pitch_ + column];
        if (output.beta != 0) priors[k] = prior[offsets[k]];
        if (output.bias != nullptr)
          biases[k] = bias[row * output.bias_row_stride + column * output.bias_column_stride];
      }
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (offsets[k] < 0) continue;
        const float value = output.alpha * values[k] + output.beta * static_cast<float>(priors[k]) +
                            static_cast<float>(biases[k]);
        reinterpret_cast<T*>(output.data)[offsets[k]] = static_cast<T>(activated(value));
      }
    }
  }

  std::int64_t* offsets_;  // of each row's first element
  float* sums_;
  int pitch_;
  const Work& work_;
  Block block_;
};

}  // namespace dnnshim::convolution::dense
