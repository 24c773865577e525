#include "graph_run.h"

#include <algorithm>
#include <stdexcept>

#include "operations/graph/family.h"
#include "problems/parse.h"
#include "support/output_faults.h"

namespace dnnshim::test {

using namespace harness;

graph::Lowered lowered_of(const Problem& problem) {
  graph::Lowered lowered;
  if (const Status status = graph::lower(graph_family::job_of(problem).description, lowered); !status.ok())
    throw std::invalid_argument(status.message());
  return lowered;
}

graph::Lowered lowered_of(const std::string& text) { return lowered_of(*parse_problem(text)); }

GraphRun::GraphRun(const std::string& text) : GraphRun(parse_problem(text)) {}

GraphRun::GraphRun(ProblemPointer graph_problem) : problem(std::move(graph_problem)) {
  const BackendJob& job = graph_family::job_of(*problem);
  lowered = lowered_of(*problem);
  scalars_ = job.host_values;
  for (int t = 0; t < std::ssize(problem->tensors); ++t) {
    const Tensor& tensor = problem->tensors[t];
    write_input(*problem, t, {0, tensor.buffer_elements()},
                buffers_.emplace_back(tensor.buffer_bytes()).data());
  }
  for (const graph::Binding& binding : lowered.bindings) {
    if (binding.is_by_value) scalars_[binding.uid].resize(sizeof(double));
    addresses.push_back(binding.is_by_value ? scalars_[binding.uid].data() : buffer_of(binding.uid).data());
  }
}

std::size_t GraphRun::tensor_of(std::int64_t uid) const {
  const Integers& uids = graph_family::job_of(*problem).uids;
  return std::ranges::find(uids, uid) - uids.begin();
}

void*& GraphRun::address_of(std::int64_t uid) {
  return addresses.at(std::ranges::find(lowered.bindings, uid, &graph::Binding::uid) -
                      lowered.bindings.begin());
}

std::span<std::byte> GraphRun::buffer_of(std::int64_t uid) {
  const Tensor& tensor = problem->tensors.at(tensor_of(uid));
  return std::span(buffers_[tensor_of(uid)])
      .subspan(tensor.first_offset() * size_of(tensor.type), tensor.span() * size_of(tensor.type));
}

std::int64_t GraphRun::faults() const {
  const std::unique_ptr<Referee> referee = problem->referee();
  std::int64_t count = 0;
  for (int t = 0; t < std::ssize(problem->tensors); ++t) {
    if (!problem->tensors[t].is_output) continue;
    // As both libraries, so that dropout too is left to the referee.
    std::vector<SideWindow> copies{{0, true, buffers_[t].data()}};
    if (problem->has_private_state) copies.push_back({1, false, buffers_[t].data()});
    count += output_faults(*problem, *referee, t, copies);
  }
  return count;
}

}  // namespace dnnshim::test
