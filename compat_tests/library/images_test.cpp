// Pooling, local normalisation and the spatial transformer. Listed values are those that cuDNN 9.19 gives.
#include <cfloat>
#include <cmath>
#include <functional>
#include <numeric>

#include "library/fixtures.h"

namespace dnnshim::test {
namespace {

using Values = std::vector<double>;
using Ints = std::vector<int>;

constexpr double kUnit = 1;
constexpr double kNothing = 0;

template <class Descriptor, cudnnStatus_t (*kCreate)(Descriptor*), cudnnStatus_t (*kDestroy)(Descriptor)>
struct Owned {
  Owned() { kCreate(&descriptor); }
  Owned(const Owned&) = delete;
  ~Owned() { kDestroy(descriptor); }
  operator Descriptor() const { return descriptor; }

  Descriptor descriptor = nullptr;
};

using PoolingDescriptor =
    Owned<cudnnPoolingDescriptor_t, cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor>;
using NormDescriptor = Owned<cudnnLRNDescriptor_t, cudnnCreateLRNDescriptor, cudnnDestroyLRNDescriptor>;
using TransformerDescriptor =
    Owned<cudnnSpatialTransformerDescriptor_t, cudnnCreateSpatialTransformerDescriptor,
          cudnnDestroySpatialTransformerDescriptor>;

void check_close(const Values& got, const Values& wanted, double margin = 1e-6) {
  REQUIRE(got.size() == wanted.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    CAPTURE(i, got[i], wanted[i]);
    CHECK(std::abs(got[i] - wanted[i]) <= margin);
  }
}

Values wavy(std::size_t count, double phase) {
  Values values;
  for (std::size_t i = 0; i < count; ++i)
    values.push_back(1.1 * std::sin(phase + 1.7 * static_cast<double>(i * i)));
  return values;
}

// The gradient of the sum of dy * forward(), by central differences in `input`.
Values differences(Values& input, const Values& dy, const std::function<Values()>& forward) {
  constexpr double kStep = 1e-6;
  Values gradient;
  for (double& value : input) {
    const auto loss = [&, old = value](double step) {
      value = old + step;
      const Values y = forward();
      value = old;
      return std::inner_product(y.begin(), y.end(), dy.begin(), 0.0);
    };
    gradient.push_back((loss(kStep) - loss(-kStep)) / (2 * kStep));
  }
  return gradient;
}

// Pooling along one row.
struct RowPooling {
  RowPooling(cudnnPoolingMode_t mode, Values row, int window, int pad, int stride, int outputs,
             cudnnNanPropagation_t nan = CUDNN_NOT_PROPAGATE_NAN)
      : x(std::move(row)),
        y(outputs, 7),
        x_desc(CUDNN_DATA_DOUBLE, {1, 1, 1, static_cast<int>(x.size())}),
        y_desc(CUDNN_DATA_DOUBLE, {1, 1, 1, outputs}) {
    succeed(cudnnSetPooling2dDescriptor(pooling, mode, nan, 1, window, 0, pad, 1, stride));
  }

  Values forward() {
    succeed(cudnnPoolingForward(handle, pooling, &kUnit, x_desc, x.data(), &kNothing, y_desc, y.data()));
    return y;
  }

  Values backward(const Values& dy) {
    Values dx(x.size(), NAN);
    succeed(cudnnPoolingBackward(handle, pooling, &kUnit, y_desc, y.data(), y_desc, dy.data(), x_desc,
                                 x.data(), &kNothing, x_desc, dx.data()));
    return dx;
  }

  CpuHandle handle;
  PoolingDescriptor pooling;
  Values x;
  Values y;
  Tensor x_desc;
  Tensor y_desc;
};

constexpr auto kMax = CUDNN_POOLING_MAX;
constexpr auto kWithPadding = CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
constexpr auto kAverage = CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;

TEST_CASE("Windows may hang over the padding, or hold nothing else") {
  CHECK(RowPooling(kMax, {1, 2, 3}, 3, 4, 3, 3).forward() == Values{-DBL_MAX, 2, 3});
  CHECK(RowPooling(kWithPadding, {1, 2, 3}, 3, 4, 3, 3).forward() == Values{0, 1, 1});
  CHECK(RowPooling(kAverage, {1, 2, 3}, 3, 3, 3, 3).forward() == Values{0, 2, 0});
  CHECK(RowPooling(kWithPadding, {1, 2, 3, 4, 5}, 2, 0, 2, 3).forward() == Values{1.5, 3.5, 5});
  CHECK(RowPooling(kMax, {0, 1, 2, 3, 4, 5, 6}, 3, -1, 1, 3).forward() == Values{3, 4, 5});
  CHECK(RowPooling(kAverage, {0, 1, 2, 3, 4, 5}, 3, -1, 2, 2).forward() == Values{2, 3.5});
}

TEST_CASE("The first of equal maxima takes the gradient") {
  const auto gradient = [](const Values& row, cudnnPoolingMode_t mode, cudnnNanPropagation_t nan) {
    return RowPooling(mode, row, 3, 0, 3, 1, nan).backward({1});
  };
  CHECK(gradient({1, 3, 3}, kMax, CUDNN_NOT_PROPAGATE_NAN) == Values{0, 1, 0});
  CHECK(gradient({NAN, 1, 3}, kMax, CUDNN_NOT_PROPAGATE_NAN) == Values{0, 0, 1});
  CHECK(gradient({3, NAN, NAN}, kMax, CUDNN_PROPAGATE_NAN) == Values{0, 1, 0});
  CHECK(gradient({NAN, NAN, NAN}, kMax, CUDNN_NOT_PROPAGATE_NAN) == Values{0, 0, 0});
  CHECK(gradient({NAN, -INFINITY, -INFINITY}, kMax, CUDNN_NOT_PROPAGATE_NAN) == Values{0, 1, 0});
  CHECK(gradient(Values(3, -INFINITY), CUDNN_POOLING_MAX_DETERMINISTIC, CUDNN_NOT_PROPAGATE_NAN) ==
        Values{0, 0, 0});
}

TEST_CASE("Pooling's gradient is the slope of its output") {
  for (const auto mode : {kMax, kWithPadding, kAverage}) {
    RowPooling call(mode, wavy(12, 0), 4, 1, 3, 5);
    const Values dy = wavy(5, 1);
    check_close(call.backward(dy), differences(call.x, dy, [&] { return call.forward(); }));
  }
}

TEST_CASE("Only the gradient of an average does without x and y") {
  for (const auto mode : {kMax, kAverage}) {
    RowPooling call(mode, {1, 2}, 2, 0, 2, 1);
    const auto status =
        cudnnPoolingBackward(call.handle, call.pooling, &kUnit, nullptr, nullptr, call.y_desc, call.y.data(),
                             nullptr, nullptr, &kNothing, call.x_desc, call.x.data());
    CHECK(status == (mode == kMax ? CUDNN_STATUS_BAD_PARAM : CUDNN_STATUS_SUCCESS));
    CHECK(call.x == (mode == kMax ? Values{1, 2} : Values{3.5, 3.5}));
  }
  CHECK_THAT(last_error(), ContainsSubstring("the descriptor of x is null"));
}

TEST_CASE("Pooling's gradient ignores trailing dimensions of 1 on dx") {
  const auto mode = GENERATE(kMax, kAverage);
  RowPooling call(mode, {1, 2}, 2, 0, 2, 1);
  Values dx(4);
  const auto run = [&](const Tensor& dx_desc) {
    return cudnnPoolingBackward(call.handle, call.pooling, &kUnit, call.y_desc, call.y.data(), call.y_desc,
                                call.y.data(), dx_desc, call.x.data(), &kNothing, dx_desc, dx.data());
  };
  succeed(run({CUDNN_DATA_DOUBLE, {1, 1, 1, 2, 1, 1}}));
  CHECK(dx == (mode == kMax ? Values{0, 7, 0, 0} : Values{3.5, 3.5, 0, 0}));
  CHECK(run({CUDNN_DATA_DOUBLE, {1, 1, 1, 2, 2}}) == CUDNN_STATUS_BAD_PARAM);
}

TEST_CASE("Pooling takes vectors of int8") {
  RowPooling call(kMax, {0, 0}, 2, 0, 2, 1);
  const Tensor x_desc(CUDNN_DATA_INT8x4, {1, 8, 1, 2}, CUDNN_TENSOR_NCHW_VECT_C);
  const Tensor y_desc(CUDNN_DATA_INT8x4, {1, 8, 1, 1}, CUDNN_TENSOR_NCHW_VECT_C);
  std::vector<std::int8_t> x(16), y(8);
  std::iota(x.begin(), x.end(), 0);
  succeed(cudnnPoolingForward(call.handle, call.pooling, &kOne, x_desc, x.data(), &kZero, y_desc, y.data()));
  CHECK(Ints(y.begin(), y.end()) == Ints{4, 5, 6, 7, 12, 13, 14, 15});
}

TEST_CASE("LRN sums each window afresh, and its gradient is the slope of its output") {
  const CpuHandle handle;
  const NormDescriptor norm;
  const Tensor tensor(CUDNN_DATA_DOUBLE, {1, 7, 1});
  Values x{1, 1e30, 1, 1, 1, 1, 1};
  const auto forward = [&] {
    Values y(x.size());
    succeed(cudnnLRNCrossChannelForward(handle, norm, CUDNN_LRN_CROSS_CHANNEL_DIM1, &kUnit, tensor, x.data(),
                                        &kNothing, tensor, y.data()));
    return y;
  };
  succeed(cudnnSetLRNDescriptor(norm, 3, 1, 0.75, 2));
  check_close(forward(), {0, 0, 0, 0.4386913, 0.4386913, 0.4386913, 0.4792073});
  x = wavy(7, 0);
  for (const unsigned window : {1, 4, 5, 16}) {
    succeed(cudnnSetLRNDescriptor(norm, window, 1, 0.75, 2));
    Values dx = wavy(7, 1);
    const Values wanted = differences(x, dx, forward);
    succeed(cudnnLRNCrossChannelBackward(handle, norm, CUDNN_LRN_CROSS_CHANNEL_DIM1, &kUnit, nullptr, nullptr,
                                         tensor, dx.data(), tensor, x.data(), &kNothing, tensor, dx.data()));
    check_close(dx, wanted);
  }
}

TEST_CASE("Divisive normalisation has gradients for x and the means, under even windows too") {
  const CpuHandle handle;
  const NormDescriptor norm;
  Values x{1, 2, 3, 4}, means{0.5, 1, -1, 2}, temp(24), temp2(24);
  const auto forward = [&](const Tensor& tensor) {
    Values y(x.size());
    succeed(cudnnDivisiveNormalizationForward(handle, norm, CUDNN_DIVNORM_PRECOMPUTED_MEANS, &kUnit, tensor,
                                              x.data(), means.data(), temp.data(), temp2.data(), &kNothing,
                                              tensor, y.data()));
    return y;
  };
  succeed(cudnnSetLRNDescriptor(norm, 3, 1, 0.75, 2));
  check_close(forward(Tensor(CUDNN_DATA_DOUBLE, {1, 1, 1, 4})), {0.5393447, 0.9895003, 0.6582962, 1.979001});

  const Tensor tensor(CUDNN_DATA_DOUBLE, {1, 1, 2, 3, 4});
  x = wavy(24, 0);
  means = wavy(24, 1);
  const Values dy = wavy(24, 2);
  for (const unsigned window : {2, 3}) {
    succeed(cudnnSetLRNDescriptor(norm, window, 9, 0.75, 2));
    Values dx(24), dmeans(24);
    succeed(cudnnDivisiveNormalizationBackward(handle, norm, CUDNN_DIVNORM_PRECOMPUTED_MEANS, &kUnit, tensor,
                                               x.data(), means.data(), dy.data(), temp.data(), temp2.data(),
                                               &kNothing, tensor, dx.data(), dmeans.data()));
    check_close(dx, differences(x, dy, [&] { return forward(tensor); }));
    check_close(dmeans, differences(means, dy, [&] { return forward(tensor); }));
  }
}

struct Transformer {
  Transformer(int height, int width)
      : points(2 * height * width), y_desc(CUDNN_DATA_DOUBLE, {1, 2, height, width}) {
    succeed(cudnnSetSpatialTransformerNdDescriptor(descriptor, CUDNN_SAMPLER_BILINEAR, CUDNN_DATA_DOUBLE, 4,
                                                   Ints{1, 2, height, width}.data()));
  }

  Values generate(const Values& theta) const {
    Values grid(points);
    succeed(cudnnSpatialTfGridGeneratorForward(handle, descriptor, theta.data(), grid.data()));
    return grid;
  }

  Values sample(const Values& x, const Values& grid) const {
    Values y(points);
    succeed(cudnnSpatialTfSamplerForward(handle, descriptor, &kUnit, x_desc, x.data(), grid.data(), &kNothing,
                                         y_desc, y.data()));
    return y;
  }

  std::size_t points;
  CpuHandle handle;
  TransformerDescriptor descriptor;
  Tensor x_desc{CUDNN_DATA_DOUBLE, {1, 2, 2, 3}};
  Tensor y_desc;
};

TEST_CASE("A grid runs from the first pixel's centre to the last's, and outside it all is 0") {
  CHECK(Transformer(1, 3).generate({1, 10, 100, 2, 20, 200}) == Values{89, 178, 90, 180, 91, 182});
  const Values y = Transformer(1, 6).sample({1, 2, 4, 8, 16, 32, 0, 0, 0, 0, 0, 0},
                                            {-1, -1, 0, 0, 0.25, -0.5, 1.5, 0, 1e30, 0, NAN, 0});
  CHECK(Values(y.begin(), y.begin() + 5) == Values{1, 9, 6.875, 9, 0});
  CHECK(std::isnan(y[5]));
}

TEST_CASE("A finite coordinate gives 0, even where its position in pixels overflows") {
  const Transformer transformer(1, 2);
  succeed(cudnnSetTensor4dDescriptor(transformer.x_desc, CUDNN_TENSOR_NCHW, CUDNN_DATA_DOUBLE, 1, 2, 5, 5));
  CHECK(transformer.sample(Values(50, 1), {DBL_MAX, 0, 0, -DBL_MAX}) == Values(4, 0));
}

TEST_CASE("A spatial transformer's gradients are the slopes of its output") {
  const Transformer call(3, 4);
  Values x = wavy(12, 0), theta = wavy(6, 1), dx(12), dgrid(24), dtheta(6);
  const Values dy = wavy(24, 2);
  Values grid = call.generate(theta);
  succeed(cudnnSpatialTfSamplerBackward(call.handle, call.descriptor, &kUnit, call.x_desc, x.data(),
                                        &kNothing, call.x_desc, dx.data(), &kUnit, call.y_desc, dy.data(),
                                        grid.data(), &kNothing, dgrid.data()));
  succeed(cudnnSpatialTfGridGeneratorBackward(call.handle, call.descriptor, dgrid.data(), dtheta.data()));
  check_close(dx, differences(x, dy, [&] { return call.sample(x, grid); }));
  check_close(dgrid, differences(grid, dy, [&] { return call.sample(x, grid); }));
  check_close(dtheta, differences(theta, dy, [&] { return call.sample(x, call.generate(theta)); }));
}

}  // namespace
}  // namespace dnnshim::test
