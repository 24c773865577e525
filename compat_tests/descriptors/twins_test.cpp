// Our engines beside those of the stand-in for cuDNN.
#include <thread>

#include "abi/transcript.h"
#include "core/text.h"
#include "core/words.h"
#include "descriptors/fixtures.h"
#include "replay/stand_in/controls.h"
#include "support/scoped_variable.h"

namespace dnnshim::test {
namespace {

const std::string kStandIn = build_directory() / "tests/libengines.so";
const ScopedVariable kRealLibrary("DNNSHIM_CUDNN", kStandIn.c_str());

constexpr std::int64_t kFirstOfOurs = 1000;
constexpr unsigned kEveryMode = ~0U;
const Integers kTheirs{1, 0, 2, 3};
const ConvolutionGraph kDepthwise{.channels = 28, .groups = 28, .side = 8};
const ConvolutionGraph kMeasuredFaster{.channels = 32, .groups = 32, .side = 128};

// Each case starts with a stand-in that takes everything, and must end with no twin left.
struct WithStandIn : CpuClient {
  WithStandIn() {
    real.executions = 0;
    real.refused_descriptor = -1;
    real.empty_modes = real.failing_modes = 0;
    real.phantom_engines = 0;
  }
  WithStandIn(const WithStandIn&) = delete;
  ~WithStandIn() {
    destroy_all_but({});
    CHECK(real.descriptors == 0);
  }

  void* stand_in = dlopen(kStandIn.c_str(), RTLD_NOW);
  stand_in::Controls& real = *static_cast<stand_in::Controls*>(dlsym(stand_in, "stand_in_controls"));
};

bool are_ours(const Integers& indices) {
  return !indices.empty() && std::ranges::min(indices) >= kFirstOfOurs;
}

TEST_CASE_METHOD(WithStandIn, "cuDNN's engines come first, then our tuned ones, and no others") {
  real.phantom_engines = GENERATE(0, 3);
  Descriptor graph = build(kDepthwise.text());
  const Integers listed = indices(graph);
  REQUIRE(listed.size() > kTheirs.size());
  CHECK(Integers(listed.begin(), listed.begin() + 4) == kTheirs);
  CHECK(are_ours({listed.begin() + 4, listed.end()}));
  CHECK(listed.back() < integer(graph, CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT));
  CHECK(
      parts(heuristic(graph), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 2).size() ==
      2);
  CHECK(indices(build(scaled_sums())) == kTheirs);
  CHECK(indices(build(rotary_embedding())) == kTheirs);

  real.empty_modes = kEveryMode;
  CHECK(indices(graph).size() > listed.size() - kTheirs.size());
}

TEST_CASE_METHOD(WithStandIn,
                 "our best engine comes first where it was measured to win, and cuDNN's keep their order") {
  real.phantom_engines = GENERATE(0, 3);
  Descriptor graph = build(kMeasuredFaster.text());
  const Integers listed = indices(graph);
  REQUIRE(listed.size() > kTheirs.size());
  CHECK(listed.front() >= kFirstOfOurs);
  CHECK(Integers(listed.begin() + 1, listed.begin() + 5) == kTheirs);
  for (const int room : {1, 2, 4}) {
    Integers first;
    for (Descriptor one :
         parts(heuristic(graph), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, room))
      first.push_back(engine_of(one).index);
    CHECK(first == Integers(listed.begin(), listed.begin() + room));
  }
  CHECK(indices(graph, CUDNN_HEUR_MODE_FALLBACK).front() < kFirstOfOurs);
  for (const int place : {0, 1}) {
    CHECK(convolve_ones(*this, plan(suggestions(graph).at(place)), kMeasuredFaster) ==
          Approx(9).epsilon(1e-3));
    CHECK(real.executions == place);
  }
}

TEST_CASE_METHOD(WithStandIn, "cuDNN's heuristics are spared while a client decodes on our engine") {
  const std::vector<Descriptor> first = suggestions(build(decoding(100)));
  REQUIRE(first.size() == 1 + kTheirs.size());
  REQUIRE(plan(first.front()) != nullptr);
  const auto lists_theirs = [&](const std::string& nodes, int mode = CUDNN_HEUR_MODE_A) {
    return indices(build(nodes), mode).size() > kTheirs.size();
  };
  SECTION("for token after token") {
    for (const int keys : {101, 102, 103}) {
      Descriptor graph = build(decoding(keys));
      CHECK(are_ours(indices(graph)));
      REQUIRE(plan(suggestions(graph).at(0)) != nullptr);
    }
  }
  SECTION("but not for another problem, or in the fallback mode") {
    for (const int keys : {99, 100, 102}) CHECK(lists_theirs(decoding(keys)));
    CHECK(lists_theirs(decoding(101, 4)));
    CHECK(lists_theirs(decoding(101), CUDNN_HEUR_MODE_FALLBACK));
    std::string dynamic = decoding(101);
    dynamic.insert(dynamic.rfind(')'), ",is_dynamic_shape_enabled=bool:1");
    CHECK(indices(build(dynamic)) == kTheirs);
  }
  SECTION("nor for an autotuner, which builds cuDNN's plans too") {
    REQUIRE(plan(first.back()) != nullptr);
    CHECK(lists_theirs(decoding(101)));
  }
  SECTION("and cuDNN's engines are still there by index") {
    Descriptor graph = build(decoding(101));
    CHECK(are_ours(indices(graph)));
    CHECK_FALSE(text(plan(configuration(graph, {1, {}, {}}))).starts_with(R"({"dnnshim_plan")"));
    CHECK(status == 0);
  }
}

TEST_CASE_METHOD(WithStandIn, "a graph whose shapes may be overridden gets cuDNN's engines alone") {
  std::string dynamic = kMeasuredFaster.text();
  dynamic.insert(dynamic.rfind(')'), ",is_dynamic_shape_enabled=bool:1");
  CHECK(indices(build(dynamic)) == kTheirs);
}

TEST_CASE_METHOD(WithStandIn,
                 "the engine decides who owns a plan: its workspace, its JSON and its execution") {
  for (const std::int64_t index : indices(build(kDepthwise.text()))) {
    CAPTURE(index);
    const bool is_ours = index >= kFirstOfOurs;
    Descriptor built = plan_of(kDepthwise.text(), index);
    destroy_all_but({built});
    CHECK(real.descriptors == (is_ours ? 0 : 1));
    CHECK(text(built).starts_with(R"({"dnnshim_plan")") == is_ours);
    if (!is_ours) CHECK(integer(built, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) == 4096 * index);
    for (Descriptor one : {built, load(text(built))}) {
      real.executions = 0;
      CHECK(convolve_ones(*this, one, kDepthwise) == Approx(9).epsilon(1e-3));
      CHECK(real.executions == (is_ours ? 0 : 1));
      CHECK(engine_of(
                parts(one, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).at(0))
                .index == index);
    }
  }
}

TEST_CASE_METHOD(WithStandIn, "one variant pack serves both libraries' plans, from several threads") {
  Descriptor graph = build(kDepthwise.text());
  const std::vector<Descriptor> suggested = suggestions(graph);
  const Floats ones(32 * 64, 1);
  Floats y(ones.size());
  Floats workspace(1 << 20);
  Descriptor shared = pack({{1, ones.data()}, {2, ones.data()}, {3, y.data()}}, workspace.data());
  const auto run = DNNSHIM_FIND(library, cudnnBackendExecute);
  CHECK(run(handle, plan(suggested.back()), shared) == 0);
  CHECK(run(handle, plan(suggested.front()), shared) == 0);
  CHECK(real.executions == 1);

  std::array<float, 4> results{};
  std::vector<std::thread> threads;
  for (float& result : results) {
    threads.emplace_back([&] {
      Client own(library);
      own.create_handle();
      for (Descriptor configuration : own.suggestions(graph))
        result +=
            convolve_ones(own, own.plan(configuration), kDepthwise) / static_cast<float>(suggested.size());
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const float result : results) CHECK(result == Approx(9).epsilon(1e-3));
}

TEST_CASE_METHOD(WithStandIn, "ours serve a graph that cuDNN refuses, wherever it does") {
  SECTION("at a descriptor") {
    real.refused_descriptor =
        GENERATE(CUDNN_BACKEND_TENSOR_DESCRIPTOR, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
                 CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  }
  SECTION("with no engine") {
    real.empty_modes = kEveryMode;
    real.phantom_engines = GENERATE(0, 1);
  }
  Descriptor graph = build(scaled_sums());
  REQUIRE(are_ours(indices(graph)));
  Descriptor cache =
      make(CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR, {link(CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH, {graph})});
  SumsCall call;
  CHECK(execute(plan(suggestions(graph).at(0), {link(CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE, {cache})}),
                call.addresses()) == 0);
  CHECK(call.sums == SumsCall::kExpected);
  CHECK(real.executions == 0);
}

TEST_CASE_METHOD(WithStandIn, "ours do not displace an engine that cuDNN gives in another mode") {
  const int only = GENERATE(CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK);
  const bool fails = GENERATE(false, true);
  (fails ? real.failing_modes : real.empty_modes) = ~(1U << only);
  real.phantom_engines = GENERATE(0, 1);
  for (const std::string& nodes : {scaled_sums(), kDepthwise.text()}) {
    Descriptor graph = build(nodes);
    for (const int mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_B, CUDNN_HEUR_MODE_FALLBACK}) {
      CHECK(indices(graph, mode).empty() == (mode != only));
      CHECK(status == (fails && mode != only ? CUDNN_STATUS_NOT_SUPPORTED : 0));
    }
  }
}

TEST_CASE_METHOD(WithStandIn, "a graph with dropout has only cuDNN's engines, even if it refuses them") {
  Descriptor graph = build(dropout());
  CHECK(indices(graph) == kTheirs);
  CHECK(integer(graph, CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT) == 4);
  CHECK(configuration(graph, {kFirstOfOurs, {}, {}}) == nullptr);
  real.empty_modes = kEveryMode;
  CHECK(indices(graph).empty());
  real.refused_descriptor = CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR;
  CHECK(build(dropout()) == nullptr);
}

TEST_CASE_METHOD(WithStandIn, "a handle's settings decide whose engines are listed") {
  {
    const ScopedVariable forwarding("DNNSHIM_FORWARD", "convolution");
    create_handle();
  }
  CHECK(indices(build(kDepthwise.text())) == kTheirs);
  const ScopedVariable forwarding("DNNSHIM_FORWARD", "off");
  create_handle();
  destroy_all_but({});
  CHECK(are_ours(indices(build(kDepthwise.text()))));
  CHECK(are_ours(indices(build(dropout()))));
  CHECK(real.descriptors == 0);
}

TEST_CASE_METHOD(WithStandIn, "what only a later cuDNN knows reaches it, and keeps our engines away") {
  real.empty_modes = GENERATE(0U, kEveryMode);
  const auto& [from, to] = GENERATE(
      table<std::string, std::string>({{"unique_id=2", "unique_id=2,9000=77:3/-4"},
                                       {"spatial_dims=2", "9000=@0,spatial_dims=2"},
                                       {"spatial_dims=2", "spatial_dims=2,conv_mode=7:9"},
                                       {"operationgraph(ops=@4", "90(9000=@2);operationgraph(ops=@4/5"},
                                       {"handle=handle", "handle=handle,9000=1"}}));
  CAPTURE(to);
  Descriptor graph = build(replace_all(kDepthwise.text(), from, to));
  REQUIRE(graph != nullptr);
  CHECK(indices(graph) == (real.empty_modes == 0 ? kTheirs : Integers{}));
  // The stand-in saves all that it was given.
  CHECK_THAT(text(plan(configuration(graph, {1, {}, {}}))),
             ContainsSubstring(contains(to, "9000") ? "9000=" : "conv_mode=7:9"));

  Descriptor later = make(CUDNN_BACKEND_POINTWISE_DESCRIPTOR, {number(9000, 5)});
  CHECK(integer(later, 9000) == 5);
}

TEST_CASE_METHOD(WithStandIn, "a mistake that cuDNN lets pass is served by it") {
  CHECK(indices(build(replace_all(kDepthwise.text(), "filter_strides=1x1", "filter_strides=2x1"))) ==
        kTheirs);
}

TEST_CASE_METHOD(WithStandIn, "an engine that cuDNN refused can be corrected to one of ours") {
  Descriptor graph = build(kDepthwise.text());
  Descriptor inner = create(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  set(inner, link(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph}));
  set(inner, number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 23));
  CHECK(finalize(inner) == CUDNN_STATUS_NOT_SUPPORTED);
  set(inner, number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, kFirstOfOurs));
  CHECK(finalize(inner) == 0);

  Descriptor corrected = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  set(corrected, link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {suggestions(graph).at(0)}));
  real.refused_descriptor = CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
  CHECK(finalize(corrected) == CUDNN_STATUS_NOT_SUPPORTED);
  CHECK(set(corrected, link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
                            {make(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                  {link(CUDNN_ATTR_ENGINECFG_ENGINE, {inner})})})) == 0);
  REQUIRE(finalize(corrected) == 0);
  CHECK(convolve_ones(*this, corrected, kDepthwise) == 9);
}

TEST_CASE_METHOD(WithStandIn,
                 "a query keeps no twin for what it did not fill, and refuses a wrong descriptor") {
  Descriptor asked = heuristic(build(scaled_sums()));
  const int before = real.descriptors;
  CHECK(parts(asked, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 50).size() == 4);
  CHECK(real.descriptors == before + 4);
  CHECK(parts(asked, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINE_DESCRIPTOR).empty());
  CHECK(status == CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE);
}

TEST_CASE_METHOD(WithStandIn, "a kernel cache serves both libraries' plans, whoever has its graph") {
  real.refused_descriptor = GENERATE(-1, +CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  Descriptor first = build(kDepthwise.text());
  real.refused_descriptor = -1;
  Descriptor cache =
      make(CUDNN_BACKEND_KERNEL_CACHE_DESCRIPTOR, {link(CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH, {first})});
  for (Descriptor suggested : suggestions(build(kDepthwise.text()))) {
    CHECK(plan(suggested, {link(CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE, {cache})}) != nullptr);
    std::int64_t count = -1;
    CHECK(get(cache, CUDNN_ATTR_KERNEL_CACHE_IS_ENGINECFG_KERNEL_CACHED, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
              &count, &suggested) == 0);
    CHECK(count == 0);
  }
}

TEST_CASE_METHOD(WithStandIn, "an empty array shows cuDNN no descriptor of ours") {
  Descriptor tensor = create(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  CHECK(DNNSHIM_FIND(library, cudnnBackendSetAttribute)(create(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR),
                                                        CUDNN_ATTR_OPERATION_MATMUL_ADESC,
                                                        CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &tensor) == 0);
  CHECK(real.first_of_empty_array == nullptr);
}

TEST_CASE_METHOD(WithStandIn, "JSON that is not ours goes to cuDNN, and damaged JSON of ours does not") {
  CHECK(load("{}") == nullptr);
  CHECK(last_error() == "");
  CHECK(load(R"({"dnnshim_plan":1)") == nullptr);
  CHECK_THAT(last_error(), ContainsSubstring("damaged"));
}

// This is decided once in a process, so CTest runs it alone.
TEST_CASE_METHOD(WithStandIn, "under DNNSHIM_FORWARD=all, descriptors are cuDNN's own", "[.pass-through]") {
  Descriptor graph = build(kDepthwise.text());
  CHECK(Client(stand_in).indices(graph) == kTheirs);
  CHECK(indices(graph) == kTheirs);
  CHECK(convolve_ones(*this, plan(configuration(graph, {0, {}, {}})), kDepthwise) == 9);
  CHECK(real.executions == 1);
}

}  // namespace
}  // namespace dnnshim::test
