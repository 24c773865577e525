// Times every candidate plan of each problem on standard input, one a line:
//   forward|backward f16|bf16|f32|f64 OUTER LENGTH INNER
// It prints a row for a plain copy, one for the plan in use, then one for each other candidate.
#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "bench.h"
#include "ops/softmax/kernels/call.h"
#include "ops/softmax/plan/candidates.h"
#include "ops/softmax/plan/describe.h"

namespace dnnshim::softmax {
namespace {

Problem read_problem(const std::string& line) {
  std::istringstream words(line);
  std::string direction;
  std::string type;
  std::int64_t outer = 0;
  std::int64_t length = 0;
  std::int64_t inner = 0;
  words >> direction >> type >> outer >> length >> inner;
  if (!words.eof() || (direction != "forward" && direction != "backward") ||
      std::min({outer, length, inner}) < 1) {
    throw std::runtime_error("expected a direction, a type and three sizes, not: " + line);
  }
  Problem problem{.direction = direction == "forward" ? Direction::forward : Direction::backward,
                  .mode = Mode::channel,
                  .type = tune::type_named(type),
                  .shape = {3, {outer, length, inner}}};
  problem.strides.fill({length * inner, inner, 1});
  return problem;
}

void tune_line(tune::Bench& bench, const std::string& line) {
  const Problem problem = read_problem(line);
  bench.begin(line, problem.type, problem.shape.elements(), problem.inputs());
  for (const Plan& plan : candidate_plans(make_geometry(problem, {}), bench.device().facts)) {
    bench.time(describe(plan), [&](const tune::Bench::Buffers& buffers) {
      const Operands operands{buffers.output, {buffers.inputs[0], buffers.inputs[1]}};
      return launch_plan(plan, problem, operands, bench.device(), bench.stream());
    });
  }
}

}  // namespace
}  // namespace dnnshim::softmax

int main(int argc, char** argv) { return dnnshim::tune::tune_lines(argc, argv, dnnshim::softmax::tune_line); }
