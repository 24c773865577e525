#include "observe/reduction_call.h"

#include "core/descriptors/reduction.h"
#include "observe/problem_writer.h"
#include "observe/words.h"

namespace dnnshim::observe {

bool decode_reduction(const Invocation& invocation, Call& call) {
  const auto* reduction = invocation.argument<cudnnReduceTensorDescriptor_t>(1);
  if (reduction == nullptr || !reduction->is_set) return false;
  ProblemWriter writer(invocation, call, "reduce_tensor");
  writer.input("a", 7);
  writer.output("c", 10);
  const TensorUse& a = writer.tensor("a");
  const TensorUse& c = writer.tensor("c");
  if (!writer.ok() || a.dims.size() != c.dims.size()) return false;
  writer.require(reduction->compute_type == (a.type == CUDNN_DATA_DOUBLE ? a.type : CUDNN_DATA_FLOAT));

  std::string axes;
  bool keeps_any = false;
  for (std::size_t d = 0; d < a.dims.size(); ++d) {
    writer.require(c.dims[d] == 1 || c.dims[d] == a.dims[d]);
    if (c.dims[d] != a.dims[d]) axes += static_cast<char>('0' + d);
    keeps_any = keeps_any || c.dims[d] > 1;
  }
  writer.word("op", "add|mul|min|max|amax|avg|norm1|norm2|mul_no_zeros", reduction->op);
  writer.field("axes", !keeps_any ? "all" : axes.empty() ? "none" : axes);
  writer.word("indices", "no|yes", reduction->indices, "no");
  writer.word("nan", "skip|propagate", reduction->nan, "skip");
  writer.field("c.type", type_word(c.type), type_word(a.type));
  writer.place_and_blend("c", 6, 9);
  return writer.finish();
}

}  // namespace dnnshim::observe
