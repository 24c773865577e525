// Softmax on the CPU backend. Expected values are cuDNN's, or are worked out here without the library's
// reference.
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <sstream>

#include "core/small_float.h"
#include "library/fixtures.h"

namespace dnnshim::test {
namespace {

constexpr auto kFast = CUDNN_SOFTMAX_FAST;
constexpr auto kAccurate = CUDNN_SOFTMAX_ACCURATE;
constexpr auto kLog = CUDNN_SOFTMAX_LOG;
constexpr auto kInstance = CUDNN_SOFTMAX_MODE_INSTANCE;
constexpr auto kChannel = CUDNN_SOFTMAX_MODE_CHANNEL;
constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

using Row = std::vector<double>;

template <class Element>
constexpr cudnnDataType_t kDataType = CUDNN_DATA_FLOAT;
template <>
constexpr cudnnDataType_t kDataType<double> = CUDNN_DATA_DOUBLE;
template <>
constexpr cudnnDataType_t kDataType<Half> = CUDNN_DATA_HALF;
template <>
constexpr cudnnDataType_t kDataType<BFloat16> = CUDNN_DATA_BFLOAT16;
template <>
constexpr cudnnDataType_t kDataType<std::int8_t> = CUDNN_DATA_INT8;

struct Blend {
  double alpha = 1;
  double beta = 0;
  Row old_output{};  // empty to compute in place
};

// Softmax of one row, printed as %g would.
template <class Element = float>
std::string softmax(cudnnSoftmaxAlgorithm_t algorithm, const Row& row, const Blend& blend = {}) {
  using Scalar = std::conditional_t<std::is_same_v<Element, double>, double, float>;
  const auto alpha = static_cast<Scalar>(blend.alpha);
  const auto beta = static_cast<Scalar>(blend.beta);
  std::vector<Element> x(row.begin(), row.end());
  std::vector<Element> separate(blend.old_output.begin(), blend.old_output.end());
  std::vector<Element>& y = separate.empty() ? x : separate;
  const Tensor tensor(kDataType<Element>, {1, static_cast<int>(row.size()), 1, 1});
  REQUIRE(cudnnSoftmaxForward(CpuHandle(), algorithm, kInstance, &alpha, tensor, x.data(), &beta, tensor,
                              y.data()) == CUDNN_STATUS_SUCCESS);
  std::ostringstream text;
  for (const Element& value : y) text << ' ' << static_cast<double>(value);
  return text.str().substr(1);
}

TEST_CASE("The ten logits give cuDNN's answers") {
  const Row logits{95.094505, -600.288879, 85.621284, 72.220154, 70.099487,
                   43.734470, 69.538422,   69.705490, 20.752966, 81.020088};
  CHECK(softmax(kFast, logits) == "nan 0 0 0 0 0 0 0 0 0");
  CHECK(softmax(kAccurate, logits) ==
        "0.999922 0 7.68774e-05 1.16349e-10 1.39562e-11 4.94979e-23 7.96343e-12 9.41146e-12 5.17424e-33 "
        "7.71835e-07");
  CHECK(softmax(kLog, logits) ==
        "-7.76022e-05 -695.383 -9.4733 -22.8744 -24.9951 -51.3601 -25.5562 -25.3891 -74.3416 -14.0745");
  CHECK(softmax<Half>(kAccurate, logits) == "1 0 7.48634e-05 0 0 0 0 0 0 7.15256e-07");
  CHECK(softmax<Half>(kLog, logits) ==
        "-7.55787e-05 -695.5 -9.5 -22.875 -25 -51.375 -25.5625 -25.4375 -74.375 -14.125");
  CHECK(softmax<BFloat16>(kAccurate, logits) ==
        "1 0 7.48634e-05 1.02773e-10 1.38698e-11 5.54211e-23 8.41283e-12 8.41283e-12 5.68149e-33 8.3074e-07");
  CHECK(softmax<BFloat16>(kLog, logits) == "-7.58171e-05 -696 -9.5 -23 -25 -51.25 -25.5 -25.5 -74.5 -14");
  CHECK(softmax<double>(kFast, logits) ==
        "0.999922 9.9724e-303 7.68774e-05 1.16349e-10 1.39562e-11 4.94979e-23 7.96344e-12 9.41146e-12 "
        "5.17423e-33 7.71835e-07");
}

TEST_CASE("Special rows in f32") {
  constexpr double kLowest = std::numeric_limits<float>::lowest();
  const auto [row, fast, accurate, log] = GENERATE_COPY(table<Row, std::string, std::string, std::string>({
      {{1, kNan, 0}, "nan nan nan", "nan nan nan", "nan nan nan"},
      {{kNan, -kInf}, "nan nan", "nan nan", "nan nan"},
      {{kInf, 1, 0}, "nan 0 0", "nan nan nan", "nan nan nan"},
      {{-kInf, 1, 1}, "0 0.5 0.5", "0 0.5 0.5", "-inf -0.693147 -0.693147"},
      {{89, 1, 0}, "nan 0 0", "1 6.0546e-39 2.22736e-39", "0 -88 -89"},
      {{88.5, 88.5, 0}, "0 0 0", "0.5 0.5 1.83615e-39", "-0.693147 -0.693147 -89.1931"},
      {{88, 80, 0},
       "0.999665 0.00033535 6.05257e-39",
       "0.999665 0.00033535 6.05257e-39",
       "-0.000335399 -8.00034 -88.0003"},
      {{-95, -95}, "0.5 0.5", "0.5 0.5", "-0.693147 -0.693147"},
      {{-200, -200}, "nan nan", "0.5 0.5", "-0.693147 -0.693147"},
      {{kLowest, kLowest}, "nan nan", "0.5 0.5", "-0.693147 -0.693147"},
      {{-kLowest, kLowest}, "nan 0", "1 0", "0 -inf"},
      {{-kInf, -kInf}, "nan nan", "0 0", "-inf -inf"},
  }));
  CAPTURE(row);
  CHECK(softmax(kFast, row) == fast);
  CHECK(softmax(kAccurate, row) == accurate);
  CHECK(softmax(kLog, row) == log);
}

TEST_CASE("f16 computes in float, and f64 in double") {
  CHECK(softmax<Half>(kFast, {12, 12}) == "0.5 0.5");
  CHECK(softmax<double>(kFast, {-200, -200}) == "0.5 0.5");
  CHECK(softmax<double>(kFast, {710, 0}) == "nan 0");
  CHECK(softmax<double>(kAccurate, {-kInf, -kInf}) == "0 0");
}

TEST_CASE("int8 rounds to nearest even and saturates") {
  using Byte = std::int8_t;
  CHECK(softmax<Byte>(kAccurate, {1, 2, 3}) == "0 0 1");
  CHECK(softmax<Byte>(kAccurate, {4, 4}, {.alpha = 5}) == "2 2");
  CHECK(softmax<Byte>(kAccurate, {4, 4}, {.alpha = 7}) == "4 4");
  CHECK(softmax<Byte>(kAccurate, {4, 4}, {.alpha = 1000}) == "127 127");
  CHECK(softmax<Byte>(kLog, {127, -128}) == "0 -128");
  CHECK(softmax<Byte>(kFast, {127, 0}) == "0 0");
}

TEMPLATE_TEST_CASE("Blending gives cuDNN's answers", "", float, double) {
  const Row row{1, 2, 3};
  CHECK(softmax<TestType>(kAccurate, row, {1, 0, {kNan, kNan, kNan}}) == "0.0900306 0.244728 0.665241");
  CHECK(softmax<TestType>(kAccurate, {1, kNan, 3}, {0, 1, {7, 7, 7}}) == "nan nan nan");
  CHECK(softmax<TestType>(kAccurate, {1, kNan, 3}, {0, 0, {7, 7, 7}}) == "nan nan nan");
  CHECK(softmax<TestType>(kFast, row, {2, 0.5, {7, 7, 7}}) == "3.68006 3.98946 4.83048");
  CHECK(softmax<TestType>(kLog, row, {2, 0.5, {7, 7, 7}}) == "-1.31521 0.684788 2.68479");
  CHECK(softmax<TestType>(kAccurate, row, {.beta = 1}) == "1.09003 2.24473 3.66524");
  CHECK(softmax<TestType>(kLog, row, {.beta = 1}) == "-1.40761 0.592394 2.59239");
}

TEST_CASE("DNNSHIM_SOFTMAX=accurate cures FAST's NaN, for the handles created under it") {
  const CpuHandle cured("accurate");
  const CpuHandle plain;
  const Tensor tensor(CUDNN_DATA_FLOAT, {10, 512, 1, 1});
  const std::vector<float> x(5120, -1000);
  std::vector<float> y(x.size());
  const auto run = [&](cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm) {
    REQUIRE(cudnnSoftmaxForward(handle, algorithm, kInstance, &kOne, tensor, x.data(), &kZero, tensor,
                                y.data()) == CUDNN_STATUS_SUCCESS);
  };
  run(plain, kFast);
  CHECK(std::ranges::all_of(y, [](float value) { return std::isnan(value); }));
  run(cured, kFast);
  CHECK(y == std::vector<float>(x.size(), 1.0F / 512));
  run(cured, kLog);
  CHECK(y.back() == Approx(-std::log(512)));
}

// An f64 tensor of random values, with its dimensions in a random order in memory, and gaps.
class Scattered {
 public:
  Scattered(const std::vector<int>& dims, std::mt19937& random) : strides_(dims.size()), offsets_{0} {
    std::vector<std::size_t> order(dims.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    int span = 1;
    for (const std::size_t d : order) {
      strides_[d] = span + static_cast<int>(random() % 2);
      span = strides_[d] * dims[d];
    }
    for (std::size_t d = 0; d < dims.size(); ++d) {
      std::vector<int> refined;
      for (const int offset : offsets_) {
        for (int i = 0; i < dims[d]; ++i) refined.push_back(offset + i * strides_[d]);
      }
      offsets_ = refined;
    }
    memory.resize(span);
    for (double& value : memory) value = std::uniform_real_distribution(-3.0, 3.0)(random);
  }

  const std::vector<int>& strides() const { return strides_; }
  int size() const { return static_cast<int>(offsets_.size()); }
  double& operator[](int row_major_index) { return memory[offsets_[row_major_index]]; }

  Row memory;

 private:
  std::vector<int> strides_;
  std::vector<int> offsets_;
};

TEST_CASE("Softmax follows its formulas for every rank and any strides, and leaves the gaps alone") {
  const int rank = GENERATE(range(3, 9));
  const auto mode = GENERATE(kInstance, kChannel);
  const auto algorithm = GENERATE(kFast, kAccurate, kLog);
  const bool backward = GENERATE(false, true);
  CAPTURE(rank, mode, algorithm, backward);

  std::mt19937 random(rank * 10 + algorithm);
  std::vector<int> dims{2, 3};
  while (std::ssize(dims) < rank) dims.push_back(1 + static_cast<int>(random() % 3));
  Scattered input(dims, random);
  Scattered dy(dims, random);
  Scattered output(dims, random);
  const double alpha = 1.5;
  const double beta = -0.25;

  const int image = input.size() / dims[0];
  const auto row_of = [&](int i) {
    return std::pair(i / image, mode == kChannel ? i % (image / dims[1]) : 0);
  };
  std::map<std::pair<int, int>, double> sums;
  for (int i = 0; i < input.size(); ++i) {
    sums[row_of(i)] += backward ? dy[i] * (algorithm == kLog ? 1 : input[i]) : std::exp(input[i]);
  }
  Scattered expected = output;
  for (int i = 0; i < input.size(); ++i) {
    const double sum = sums[row_of(i)];
    const double value = algorithm == kLog ? input[i] - std::log(sum) : std::exp(input[i]) / sum;
    const double gradient = algorithm == kLog ? dy[i] - std::exp(input[i]) * sum : input[i] * (dy[i] - sum);
    expected[i] = alpha * (backward ? gradient : value) + beta * output[i];
  }

  const CpuHandle handle;
  const Tensor input_desc(CUDNN_DATA_DOUBLE, dims, input.strides());
  const Tensor dy_desc(CUDNN_DATA_DOUBLE, dims, dy.strides());
  const Tensor output_desc(CUDNN_DATA_DOUBLE, dims, output.strides());
  const cudnnStatus_t status =
      backward ? cudnnSoftmaxBackward(handle, algorithm, mode, &alpha, input_desc, input.memory.data(),
                                      dy_desc, dy.memory.data(), &beta, output_desc, output.memory.data())
               : cudnnSoftmaxForward(handle, algorithm, mode, &alpha, input_desc, input.memory.data(), &beta,
                                     output_desc, output.memory.data());
  REQUIRE(status == CUDNN_STATUS_SUCCESS);
  CHECK(std::ranges::equal(output.memory, expected.memory,
                           [](double a, double b) { return std::abs(a - b) < 1e-10; }));
}

TEMPLATE_TEST_CASE("The gradient may overwrite dy", "", Half, BFloat16, float) {
  const Tensor tensor(kDataType<TestType>, {1, 2, 1});
  const std::array y{TestType(0.25), TestType(0.75)};
  std::array dy{TestType(4.0), TestType(8.0)};
  REQUIRE(cudnnSoftmaxBackward(CpuHandle(), kAccurate, kChannel, &kOne, tensor, y.data(), tensor, dy.data(),
                               &kOne, tensor, dy.data()) == CUDNN_STATUS_SUCCESS);
  CHECK(static_cast<double>(dy[0]) == 3.25);
  CHECK(static_cast<double>(dy[1]) == 8.75);
}

TEST_CASE("Elements may start at any byte") {
  const Tensor tensor(CUDNN_DATA_FLOAT, {1, 4, 1});
  std::array<float, 5> storage{};
  char* const data = reinterpret_cast<char*>(storage.data()) + 1;
  REQUIRE(cudnnSoftmaxForward(CpuHandle(), kAccurate, kChannel, &kOne, tensor, data, &kZero, tensor, data) ==
          CUDNN_STATUS_SUCCESS);
  std::vector<float> y(4);
  std::memcpy(y.data(), data, tensor.bytes());
  CHECK(y == std::vector<float>(4, 0.25));
}

// Zeroed memory that costs only the pages that are touched.
class SparseFloats {
 public:
  explicit SparseFloats(std::size_t bytes)
      : bytes_(bytes),
        data_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                   0)) {
    REQUIRE(data_ != MAP_FAILED);
  }
  SparseFloats(const SparseFloats&) = delete;
  ~SparseFloats() { munmap(data_, bytes_); }

  float* data() const { return static_cast<float*>(data_); }

 private:
  std::size_t bytes_;
  void* data_;
};

TEST_CASE("Offsets pass 2^32, within rows and between them") {
  constexpr int kStride = 1'500'000'000;
  const bool long_rows = GENERATE(false, true);
  const Tensor tensor(CUDNN_DATA_FLOAT, {4, 4, 1}, {long_rows ? 1 : kStride, long_rows ? kStride : 1, 1});
  const SparseFloats x(tensor.bytes());
  REQUIRE(cudnnSoftmaxForward(CpuHandle(), kAccurate, kChannel, &kOne, tensor, x.data(), &kZero, tensor,
                              x.data()) == CUDNN_STATUS_SUCCESS);
  for (std::int64_t i = 0; i < 16; ++i) CHECK(x.data()[i / 4 * kStride + i % 4] == 0.25F);
}

// Hidden because it takes 9 GB and a minute: run it as `library_test [large]`.
TEST_CASE("Every row of 271392 x 8481 is computed", "[.large]") {
  const Tensor tensor(CUDNN_DATA_FLOAT, {271392, 8481, 1, 1});
  const SparseFloats x(tensor.bytes());
  REQUIRE(cudnnSoftmaxForward(CpuHandle(), kAccurate, kInstance, &kOne, tensor, x.data(), &kZero, tensor,
                              x.data()) == CUDNN_STATUS_SUCCESS);
  const std::int64_t count = std::int64_t{271392} * 8481;
  CHECK(std::count(x.data(), x.data() + count, 1.0F / 8481) == count);
}

}  // namespace
}  // namespace dnnshim::test
