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
    const bool is_plain = output.beta == 0 && output.bias == nullptr && !output.relu;
    T* const data = reinterpret_cast<T*>(output.data);
    if (is_plain && work_.walk == Walk::vectors) {
      const int column = threadIdx.x % kQuads * kQuad;
      if (column >= block_.columns) return;
#pragma unroll 4
      for (int row = threadIdx.x / kQuads; row < block_.rows; row += kThreads / kQuads) {
        float values[kQuad];
        scaled(row, column, values);
        cuda::store_whole(data + offsets_[row] + column, cuda::narrow<T, kQuad>(values));
      }
    } else if (is_plain && work_.walk == Walk::down_columns) {
      const int row = threadIdx.x % kRows;
      if (row >= block_.rows) return;
      T* const line = data + offsets_[row];
#pragma unroll 2
      for (int column = threadIdx.x / kRows * kQuad; column < block_.columns;
           column += kThreads / kRows * kQuad) {
        float values[kQuad];
        scaled(row, column, values);
#pragma unroll
        for (int k = 0; k < kQuad; ++k) {
          if (column + k < block_.columns)
            line[(column + k) * output.column_stride] = static_cast<T>(values[k]);
        }
      }
    } else {
      store_elements<T>();
    }
  }

  __device__ void scaled(int row, int column, float (&values)[kQuad]) const {
    const float4 sums = *reinterpret_cast<const float4*>(sums_ + row * pitch_ + column);
    values[0] = work_.output.alpha * sums.x;
    values[1] = work_.output.alpha * sums.y;
    values[2] = work_.output.alpha * sums.z;
    values[3] = work_.output.alpha * sums.w;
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
    const T* const bias = reinterpret_cast<const T*>(output.bias) + block_.copy * output.bias_copy_stride +
                          block_.first_row * output.bias_row_stride +
                          block_.first_column * output.bias_column_stride;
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
        reinterpret_cast<T*>(output.data)[offsets[k]] =
            static_cast<T>(output.relu && value <= 0 ? 0.0F : value);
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
