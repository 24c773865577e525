#include "observe/softmax_call.h"

#include "core/handle.h"
#include "observe/problem_writer.h"

namespace dnnshim::observe {

bool decode_softmax(const Invocation& invocation, Call& call) {
  const bool forward = invocation.function == "cudnnSoftmaxForward";
  ProblemWriter writer(invocation, call, forward ? "softmax_forward" : "softmax_backward");
  int algorithm = invocation.argument<int>(1);
  if (algorithm == CUDNN_SOFTMAX_FAST && invocation.argument<cudnnHandle_t>(0)->settings.accurate_softmax) {
    algorithm = CUDNN_SOFTMAX_ACCURATE;
  }
  writer.word("algo", "fast|accurate|log", algorithm);
  writer.word("mode", "instance|channel", invocation.argument<int>(2));
  writer.input(forward ? "x" : "y", 4);
  if (!forward) writer.input("dy", 6);
  writer.output(forward ? "y" : "dx", forward ? 7 : 9);
  writer.require_alike();
  writer.place_and_blend(forward ? "y" : "dx", 3, forward ? 6 : 8, forward ? "x" : "dy");
  return writer.finish();
}

}  // namespace dnnshim::observe
