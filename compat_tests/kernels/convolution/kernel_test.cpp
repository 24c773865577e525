#include <set>

#include "kernels/convolution/trial.h"

namespace dnnshim::test {
namespace {

using namespace convolution;

std::vector<Choice> choices_for(const Problem& problem, const DeviceFacts& facts) {
  std::vector<Choice> choices{choose(problem, facts)};
  while (choices.back().method + 1 < methods().size())
    choices.push_back(choose(problem, facts, kAnyWorkspace, choices.back().method + 1));
  return choices;
}

// Takes one case in `step`, and returns the methods that ran.
std::set<std::size_t> check_methods(std::size_t step) {
  const cuda::Device device = open_gpu();
  const std::vector<Problem> cases = convolution_cases();
  std::set<std::size_t> used;
  for (std::size_t number = 0; number < cases.size(); number += step) {
    const Problem& problem = cases[number];
    const Variation variation{problem.direction == Direction::forward && number % 5 < 2, number % 7 == 3};
    Trial trial(problem, variation, {device, nullptr});
    trial.compute_on_cpu();
    for (const Choice& choice : choices_for(problem, device.facts)) {
      INFO(methods()[choice.method].name << ": " << to_text(problem) << "; fused " << variation.is_fused
                                         << ", offset " << variation.offset);
      trial.prepare(choice);
      const Status status = trial.launch();
      if (status.source() == Status::Source::declined && variation.offset != 0) continue;
      CHECK(status.message() == "");
      CHECK(trial.output().count_wrong() == 0);
      used.insert(choice.method);
    }
  }
  return used;
}

TEST_CASE("Every convolution method that takes a problem computes it", "[convolution]") {
  const std::set<std::size_t> used = check_methods(1);
  CHECK(used.contains(methods().size() - 1));
#ifndef DNNSHIM_LACKS_CUTLASS
  // These need int8, a large filter or an older card.
  const std::set<std::string_view> others{"integer", "sliced", "dense_modest", "dense_split"};
  for (std::size_t method = 0;
       open_gpu().facts.tensor_cores == TensorCores::hopper && method < methods().size(); ++method)
    CHECK((used.contains(method) || others.contains(methods()[method].name)));
#endif
}

TEST_CASE("Convolution methods on fewer problems", "[.][sanitize][convolution-sanitize]") {
  check_methods(5);
}

// Between a packed tensor and one whose images lie `pitch` elements apart.
void copy_images(const Problem& packed, int tensor, void* near, void* far, std::int64_t pitch, bool spreads) {
  const std::int64_t bytes = packed.strides[tensor][0] * size_of(packed.type);
  for (std::int64_t image = 0; image < packed.batch; ++image) {
    void* here = static_cast<std::byte*>(near) + image * bytes;
    void* there = static_cast<std::byte*>(far) + image * pitch * size_of(packed.type);
    must(cudaMemcpy(spreads ? there : here, spreads ? here : there, bytes, cudaMemcpyDeviceToDevice));
  }
}

TEST_CASE("Convolution methods reach images that lie 2^32 elements apart", "[convolution]") {
  constexpr std::int64_t kPitch = (std::int64_t{1} << 32) + 64;
  constexpr std::int64_t kRoom = 1 << 22;  // bytes for an image, so that both tensors share one allocation
  const cuda::Device device = open_gpu();
  void* address = nullptr;
  if (cudaMalloc(&address, 2 * kPitch + 2 * kRoom) != cudaSuccess) {
    skip_case("the GPU has too little memory");
    return;
  }
  const GpuMemory memory(address);
  for (Problem packed : convolution_cases()) {
    if (packed.type != ElementType::f16) continue;
    packed.batch = 2;
    lay_out(packed, packed.strides[kImage][1] == 1);
    Problem spread = packed;
    spread.strides[kImage][0] = spread.strides[kResult][0] = kPitch;
    Trial trial(packed, {}, {device, nullptr});
    trial.compute_on_cpu();
    const Operands near = trial.operands(true);
    const std::array<void*, kTensors> far{address, const_cast<void*>(near.tensors[kFilter]),
                                          static_cast<std::byte*>(address) + kRoom};
    const int output = packed.output();
    const Operands operands{{far[0], far[1], far[2]}, far[output], {far[output], spread.strides[output]}};
    for (const Choice& choice : choices_for(spread, device.facts)) {
      INFO(methods()[choice.method].name << ": " << to_text(spread));
      trial.output().upload();
      for (const int t : {kImage, kResult})
        copy_images(packed, t, const_cast<void*>(near.tensors[t]), far[t], kPitch, true);
      const GpuMemory workspace = allocate(choice.workspace + 1);
      CHECK(launch_method(choice, spread, operands, workspace.get(), {device, nullptr}).message() == "");
      if (output != kFilter) copy_images(packed, output, near.output, far[output], kPitch, false);
      CHECK(trial.output().count_wrong() == 0);
    }
  }
}

TEST_CASE("A convolution replayed in a graph gives the same bits", "[convolution]") {
  const cuda::Device device = open_gpu();
  cudaStream_t stream = nullptr;
  must(cudaStreamCreate(&stream));
  for (const Problem& problem : convolution_cases()) {
    // Thirds round, so the order of a sum shows.
    Trial trial(problem, {.scale = 1 / 3.0F}, {device, stream});
    for (const Choice& choice : choices_for(problem, device.facts)) {
      INFO(methods()[choice.method].name << ": " << to_text(problem));
      trial.prepare(choice);
      REQUIRE(trial.launch().ok());
      const Bytes first = trial.output().download();
      trial.output().upload();
      replay(stream, [&] { CHECK(trial.launch().ok()); });
      const bool repeats = trial.output().download() == first;
      CHECK(repeats);
    }
  }
  must(cudaStreamDestroy(stream));
}

TEST_CASE("Bias gradients and im2col on the GPU equal the CPU's",
          "[convolution][sanitize][convolution-sanitize]") {
  cuda::Device device = open_gpu();
  const int most_cluster_blocks = device.facts.max_cluster_blocks;
  int number = 0;
  for (Problem problem : convolution_cases()) {
    if (problem.direction != Direction::forward) continue;
    INFO(to_text(problem));
    const int offset = ++number % 7 == 0;
    Buffer image(problem.type, span_of(problem, kImage), 0, offset);
    const std::int64_t lines = problem.shape(kFilter).elements() / problem.filters * problem.groups;
    Buffer columns(problem.type, lines * problem.shape(kResult).elements() / problem.filters, 1, offset);
    write_columns_on_cpu(problem, image.at(false), columns.at(false));
    CHECK(write_columns_on_gpu(problem, image.at(true), columns.at(true), {device, nullptr}).ok());
    CHECK(columns.count_wrong() == 0);

    if (number % 3 == 0) problem.batch *= 40;  // enough for a cluster
    device.facts.max_cluster_blocks = number % 5 == 0 ? 1 : most_cluster_blocks;
    const BiasGradient gradient{
        problem.type, problem.shape(kResult), problem.strides[kResult], 2, problem.alpha, problem.beta};
    Buffer dy(problem.type, span_of(problem, kResult), 0, offset);
    Buffer db(problem.type, 2 * problem.filters - 1, 1, offset);
    run_on_cpu(gradient, dy.at(false), db.at(false));
    CHECK(run_on_gpu(gradient, dy.at(true), db.at(true), {device, nullptr}).ok());
    CHECK(db.count_wrong() == 0);
  }
}

}  // namespace
}  // namespace dnnshim::test
