#include "trial.h"

#include "emulated.h"
#include "ops/ctc/launch.h"
#include "ops/ctc/plan.h"
#include "ops/rnn/launch.h"
#include "problems/parse.h"
#include "support/catch.h"
#include "support/output_faults.h"

namespace dnnshim::test {
namespace {

using namespace harness;

// Misaligned, full of NaN, and with a guard band behind it.
class Space {
 public:
  explicit Space(std::size_t bytes) : memory_(1 + bytes + kGuardBytes, std::byte{kPoisonByte}) {}

  void* data() { return memory_.data() + 1; }
  bool is_guard_intact() const {
    return std::count(memory_.end() - kGuardBytes, memory_.end(), std::byte{kPoisonByte}) == kGuardBytes;
  }

 private:
  std::vector<std::byte> memory_;
};

template <class Call, class Operands>
void run_with(Runner runner, const DeviceFacts& facts, const Call& call, Operands operands,
              std::size_t workspace_bytes) {
  Space workspace(workspace_bytes);
  operands.workspace = workspace.data();
  runner == Runner::cpu ? run_on_cpu(call, operands)
                        : run_emulated(call, operands, facts, runner == Runner::kernels_reversed);
  CHECK(workspace.is_guard_intact());
}

}  // namespace

SequenceTrial::SequenceTrial(const std::string& text) : SequenceTrial(parse_problem(text)) {}

SequenceTrial::SequenceTrial(ProblemPointer its_problem) : problem(std::move(its_problem)) {
  for (int t = 0; t < std::ssize(problem->tensors); ++t) {
    const Tensor& tensor = problem->tensors[t];
    buffers.emplace_back(tensor.buffer_bytes(), std::byte{kPoisonByte});
    if (tensor.is_input) write_input(*problem, t, {0, tensor.buffer_elements()}, buffers.back().data());
  }
}

void SequenceTrial::run(Runner runner) {
  if (const auto* ctc = dynamic_cast<const ctc_family::CtcProblem*>(problem.get()))
    return run_ctc(*ctc, runner);
  run_rnn(dynamic_cast<const rnn_family::RnnProblem&>(*problem), runner);
}

void SequenceTrial::run_ctc(const ctc_family::CtcProblem& ctc, Runner runner) {
  const auto ints = [&](const char* name, const std::vector<int>& on_host) {
    return ctc.call.are_labels_on_host ? on_host.data() : address<const int>(name);
  };
  const ctc::Operands operands{address("x"),
                               ints("labels", ctc.labels),
                               ints("label_lengths", ctc.label_lengths),
                               ints("input_lengths", ctc.input_lengths),
                               address("costs"),
                               address("dx")};
  run_with(runner, facts, ctc.call, operands, ctc::workspace_bytes(ctc.call));
}

void SequenceTrial::run_rnn(const rnn_family::RnnProblem& rnn, Runner runner) {
  using rnn::Pass;
  rnn::Problem call = rnn.call;
  Space reserve(runner == Runner::cpu ? rnn::cpu_reserve_bytes(call) : rnn::gpu_spaces(call).reserve);
  std::vector<double> y_or_dx(
      std::max(rnn.tensor("x").elements(), rnn.is_forward() ? 0 : rnn.tensor("dy").elements()));
  DropoutGenerator generator{5, 0};
  const rnn::Operands operands{
      .lengths = rnn.lengths,
      .device_lengths = call.layout == rnn::Layout::packed ? nullptr : address<int>("device_lengths"),
      .x = address("x"),
      .w = address("w"),
      .hx = address("hx"),
      .cx = address("cx"),
      .y = rnn.is_forward() ? address("y") : y_or_dx.data(),
      .hy = address("hy"),
      .cy = address("cy"),
      .dy = address("dy"),
      .dhy = address("dhy"),
      .dcy = address("dcy"),
      .dx = call.pass == Pass::backward_data ? address("dx") : y_or_dx.data(),
      .dhx = address("dhx"),
      .dcx = address("dcx"),
      .dw = address("dw"),
      .reserve = reserve.data(),
      .generator = has_dropout_states ? &generator : nullptr,
      .seed = has_dropout_states ? 0 : generator.seed};
  for (const Pass pass : {Pass::inference, Pass::training, Pass::backward_data, Pass::backward_weights}) {
    if (pass > rnn.call.pass || (pass == Pass::inference && pass != rnn.call.pass)) continue;
    call.pass = pass;
    for (int k = 0; k < (pass == Pass::backward_data ? backward_calls : 1); ++k)
      run_with(runner, facts, call, operands, rnn::gpu_spaces(call).workspace);
  }
  CHECK(reserve.is_guard_intact());
  CHECK(generator.tickets >> DropoutGenerator::kTicketBits ==
        (call.dropout > 0 && has_dropout_states ? 1 : 0));
}

std::int64_t SequenceTrial::faults() const {
  SequenceTrial on_cpu(problem);
  if (problem->agreement) on_cpu.run(Runner::cpu);
  const std::unique_ptr<Referee> referee = problem->referee();
  std::int64_t count = 0;
  for (int t = 0; t < std::ssize(problem->tensors); ++t) {
    if (!problem->tensors[t].is_output) continue;
    std::vector<SideWindow> copies{{0, true, buffers[t].data()}};
    if (problem->agreement) copies.insert(copies.begin(), {1, true, on_cpu.buffers[t].data()});
    count += output_faults(*problem, *referee, t, copies);
  }
  return count;
}

}  // namespace dnnshim::test
