#include "replay/backend_call.h"

#include "ops/convolution/fields.h"
#include "replay/backend_plan.h"

namespace dnnshim::harness {
namespace {

class BackendCall final : public Call {
 public:
  BackendCall(const BackendJob& job, Library& library)
      : plan_(library, job.description, job.math), uids_(job.uids), host_values_(job.host_values) {
    plan_.choose(job.engine);
    for (const auto& entry : host_values_) uids_.push_back(entry.first);
  }

  int enqueue(std::span<std::byte* const> tensors) override {
    std::vector<void*> addresses(tensors.begin(), tensors.end());
    for (auto& entry : host_values_) addresses.push_back(entry.second.data());
    return plan_.execute(uids_, addresses);
  }

  std::int64_t workspace_bytes() const override { return plan_.workspace_bytes(); }
  EngineUsed engine() const override { return plan_.engine(); }

 private:
  BackendPlan plan_;
  Integers uids_;
  TensorValues host_values_;
};

}  // namespace

std::unique_ptr<Call> BackendJob::bind(Library& library) const {
  return std::make_unique<BackendCall>(*this, library);
}

Words BackendJob::engines(Library& library) const {
  return BackendPlan(library, description, math).engines();
}

std::string canonical_engine(const std::string& text) {
  const graph::Engine engine = parse_engine(text);
  return engine.index < 0 ? kHeuristicEngine : engine.text();
}

convolution::Math math_in(const Fields& fields) {
  return static_cast<convolution::Math>(place_among(convolution::math_key(), fields["math"]));
}

}  // namespace dnnshim::harness
