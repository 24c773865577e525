#include <algorithm>
#include <optional>

#include "operations/common/script.h"
#include "operations/convolution/family.h"
#include "replay/convolution_problem.h"
#include "worker/library.h"

// A convolution as calls of the legacy API, which first asks the library for an algorithm.
namespace dnnshim::harness {
namespace {

using namespace convolution;

// The three directions' functions differ only in the types of their descriptors and algorithms.
struct LegacyFunctions {
  const char* word;  // in the names of those types
  Api suggest;
  Api measure;
  Api run;
  int algorithms;
  Integers varying;  // the algorithms that add with atomics
  Integers inexact;  // FFT and Winograd
};

#define DNNSHIM_LEGACY_FUNCTIONS(direction)                  \
  DNNSHIM_API(cudnnGetConvolution##direction##Algorithm_v7), \
      DNNSHIM_API(cudnnGetConvolution##direction##WorkspaceSize), DNNSHIM_API(cudnnConvolution##direction)

const LegacyFunctions& functions_of(const ConvolutionProblem& problem) {
  static const LegacyFunctions all[] = {
      {"Fwd", DNNSHIM_LEGACY_FUNCTIONS(Forward), CUDNN_CONVOLUTION_FWD_ALGO_COUNT, {}, {4, 5, 6, 7}},
      {"BwdData",
       DNNSHIM_LEGACY_FUNCTIONS(BackwardData),
       CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT,
       {0},
       {2, 3, 4, 5}},
      {"BwdFilter",
       DNNSHIM_LEGACY_FUNCTIONS(BackwardFilter),
       CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT,
       {0, 3},
       {2, 4, 5, 6}}};
  return all[static_cast<int>(problem.call.direction)];
}

// There is no heuristic for the fused call, and cuDNN has only one algorithm for all its forms.
std::int64_t wanted_algorithm(const ConvolutionProblem& problem) {
  const std::int64_t named = problem.job.engine.index;
  return named < 0 && problem.is_fused ? std::int64_t{CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM}
                                       : named;
}

// The script's name for the descriptor of the tensor at this position.
std::string descriptor_at(const ConvolutionProblem& problem, int position) {
  if (position == problem.position_of(kFilter)) return "filter";
  return problem.tensors[position].name + (problem.call.axis_count == 1 ? "_2d" : "_desc");
}

// The arguments that both queries begin with.
std::string query_arguments(const ConvolutionProblem& problem) {
  return concat("handle ", descriptor_at(problem, 1), " ", descriptor_at(problem, 2), " geometry ",
                descriptor_at(problem, 0));
}

Script descriptors_of(const ConvolutionProblem& problem) {
  const convolution::Problem& call = problem.given_to_library;
  const int filter = problem.position_of(kFilter);
  const std::string& strides = problem.fields[problem.tensors[filter].name + ".strides"];
  Script script(problem);
  write_filter_and_geometry(script, call, (strides.empty() ? problem.fields["layout"] : strides) == "nhwc");
  script.enumerator("math", "CUDNN_", "DEFAULT_MATH TENSOR_OP_MATH TENSOR_OP_MATH_ALLOW_CONVERSION FMA_MATH");
  script.setup(DNNSHIM_API(cudnnSetConvolutionGroupCount), concat("geometry ", call.groups));
  script.setup(DNNSHIM_API(cudnnSetConvolutionMathType), "geometry math");
  for (int t = 0; t < std::ssize(problem.tensors) && problem.call.axis_count == 1; ++t) {
    if (t == filter) continue;
    const std::string name = descriptor_at(problem, t);
    const TensorLayout layout = with_two_axes(problem.tensors[t]);
    script.object(name, "Tensor");
    script.integers(name + "_dims", dims_of(layout.shape));
    script.integers(name + "_strides", {layout.strides.begin(), layout.strides.begin() + layout.shape.rank});
    script.data_type(name + "_type", problem.tensors[t].type);
    script.setup(DNNSHIM_API(cudnnSetTensorNdDescriptor),
                 replace_all("@ @_type rank @_dims @_strides", "@", name));
  }
  return script;
}

// The script must define `algorithm`.
void write_convolution(const ConvolutionProblem& problem, Script& script) {
  const auto tensor = [&](int t) {
    return concat(" ", descriptor_at(problem, t), " ", problem.tensors[t].name);
  };
  const std::string start =
      concat("handle alpha", tensor(1), tensor(2), " geometry algorithm workspace workspace_bytes beta");
  script.buffer("workspace");
  script.setup(functions_of(problem).measure, query_arguments(problem) + " algorithm &workspace_bytes");
  if (!problem.is_fused) return script.call(functions_of(problem).run, start + tensor(0));

  script.object("activation", "Activation");
  script.enumerator(
      "function", "CUDNN_ACTIVATION_", "SIGMOID RELU TANH CLIPPED_RELU ELU IDENTITY",
      problem.fields["activation"] == "relu" ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY);
  script.enumerator("nan", "CUDNN_", "NOT_PROPAGATE_NAN PROPAGATE_NAN", CUDNN_PROPAGATE_NAN);
  script.setup(DNNSHIM_API(cudnnSetActivationDescriptor), "activation function nan 0");
  script.call(
      DNNSHIM_API(cudnnConvolutionBiasActivationForward),
      concat(start, tensor(problem.prior), tensor(ConvolutionProblem::kBias), " activation", tensor(0)));
}

// Nothing if the library does not take the problem with this algorithm.
std::optional<std::int64_t> workspace_of(const ConvolutionProblem& problem, std::int64_t algorithm,
                                         Library& library) {
  if (algorithm < 0 || algorithm >= functions_of(problem).algorithms) return std::nullopt;
  std::size_t bytes = 0;
  Script script = descriptors_of(problem);
  script.constant("&bytes", "&bytes", Argument(&bytes));
  script.call(functions_of(problem).measure, concat(query_arguments(problem), " ", algorithm, " &bytes"));
  if (bind_script(std::move(script), library)->enqueue({}) != CUDNN_STATUS_SUCCESS) return std::nullopt;
  return bytes;
}

// The wanted algorithm if the library takes it and its workspace fits, else the first such that it suggests.
int choose_algorithm(const ConvolutionProblem& problem, Library& library, std::int64_t& algorithm) {
  const auto works = [&](std::int64_t tried) {
    const std::optional<std::int64_t> bytes = workspace_of(problem, algorithm = tried, library);
    return bytes && library.workspace(*bytes) != nullptr;
  };
  if (works(wanted_algorithm(problem))) return CUDNN_STATUS_SUCCESS;

  // The other directions' structs have the same layout.
  std::vector<cudnnConvolutionFwdAlgoPerf_t> suggested(functions_of(problem).algorithms);
  int count = 0;
  Script script = descriptors_of(problem);
  script.constant("&count", "&count", Argument(&count));
  script.constant("suggested", "suggested", Argument(suggested.data()));
  script.call(functions_of(problem).suggest,
              concat(query_arguments(problem), " ", suggested.size(), " &count suggested"));
  if (const int status = bind_script(std::move(script), library)->enqueue({}); status != 0) return status;
  const bool is_found = std::any_of(suggested.begin(), suggested.begin() + count,
                                    [&](const auto& one) { return one.status == 0 && works(one.algo); });
  return is_found ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
}

class RefusedCall final : public Call {
 public:
  explicit RefusedCall(int status) : status_(status) {}
  int enqueue(std::span<std::byte* const> /*tensors*/) override { return status_; }

 private:
  int status_;
};

}  // namespace

void write_filter_and_geometry(Script& script, const convolution::Problem& call, bool channels_last) {
  script.integers("filter_dims", dims_of(call.shape(kFilter)));
  script.integers("pad", along_axes(call, &Axis::pad_before));
  script.integers("stride", along_axes(call, &Axis::stride));
  script.integers("dilation", along_axes(call, &Axis::dilation));
  script.integer("axes", call.axis_count);
  script.integer("rank", call.axis_count + 2);
  script.data_type("type", call.type);
  script.data_type("compute", call.compute_type);
  if (call.type == ElementType::int8)
    script.constant("compute", "CUDNN_DATA_INT32", Argument(CUDNN_DATA_INT32));
  script.enumerator("format", "CUDNN_TENSOR_", "NCHW NHWC", channels_last ? 1 : 0);
  script.enumerator("mode", "CUDNN_", "CONVOLUTION CROSS_CORRELATION", call.flips_filter ? 0 : 1);
  script.object("filter", "Filter");
  script.object("geometry", "Convolution");
  script.setup(DNNSHIM_API(cudnnSetFilterNdDescriptor), "filter type format rank filter_dims");
  script.setup(DNNSHIM_API(cudnnSetConvolutionNdDescriptor),
               "geometry axes pad stride dilation mode compute");
}

std::unique_ptr<Call> bind_legacy(const ConvolutionProblem& problem, Library& library) {
  std::int64_t algorithm = 0;
  if (const int status = choose_algorithm(problem, library, algorithm); status != 0)
    return std::make_unique<RefusedCall>(status);
  // Under every id dnnshim runs exact kernels that repeat.
  const auto is_in = [&](const Integers& list) {
    return !library.is_shim() && std::ranges::count(list, algorithm) > 0;
  };
  Script script = descriptors_of(problem);
  script.integer("algorithm", algorithm);
  script.engine = {concat(algorithm), is_in(functions_of(problem).varying),
                   is_in(functions_of(problem).inexact)};
  write_convolution(problem, script);
  return bind_script(std::move(script), library);
}

Words legacy_algorithms(const ConvolutionProblem& problem, Library& library) {
  Words numbers;
  for (int algorithm = 0; algorithm < functions_of(problem).algorithms; ++algorithm) {
    if (workspace_of(problem, algorithm, library)) numbers.push_back(std::to_string(algorithm));
  }
  return numbers;
}

// On the algorithm that the problem names, or else the heuristic's first.
std::string legacy_source(const ConvolutionProblem& problem) {
  const std::string type = concat("cudnnConvolution", functions_of(problem).word, "Algo");
  Script script = descriptors_of(problem);
  std::string declarations;
  if (const std::int64_t wanted = wanted_algorithm(problem); wanted >= 0) {
    script.constant("algorithm", concat(type, "_t(", wanted, ")"));
  } else {
    declarations = type + "Perf_t best;\n  int count = 0;\n  ";
    for (const char* name : {"&count", "&best"}) script.constant(name, name);
    script.setup(functions_of(problem).suggest, query_arguments(problem) + " 1 &count &best");
    script.constant("algorithm", "best.algo");
  }
  write_convolution(problem, script);
  return concat(declarations, script.source(), "\n  std::printf(\"algorithm %d\\n\", int(",
                script.value("algorithm").source, "));");
}

}  // namespace dnnshim::harness
