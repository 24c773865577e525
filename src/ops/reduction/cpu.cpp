#include "ops/reduction/cpu.h"

#include <vector>

#include "core/host_element.h"
#include "core/index_map.h"
#include "ops/reduction/reference.h"

namespace dnnshim::reduction {
namespace {

template <class Real>
struct Elements {
  explicit Elements(ElementType type) {
    dispatch_host_element(type, [this]<class Element>(Element) {
      if constexpr (std::is_same_v<ComputeType<Element>, Real>) {
        load = load_element<Element>;
        store = store_element<Element>;
      }
    });
  }

  Real (*load)(const void* data, std::int64_t offset) = nullptr;
  void (*store)(void* data, std::int64_t offset, Real value) = nullptr;
};

template <class Real>
void run_in(const Problem& problem, const Operands& operands) {
  IndexMap terms;
  IndexMap starts;
  IndexMap outputs;
  for (int d = 0; d < problem.shape.rank; ++d) {
    (problem.reduces(d) ? terms : starts).append(problem.shape.dims[d], problem.a_strides[d]);
    if (!problem.reduces(d)) outputs.append(problem.shape.dims[d], problem.c_strides[d]);
  }

  // All are found before any is written, since c may lie on a.
  const Elements<Real> a(problem.a_type);
  std::vector<reference::Reduced<Real>> results(outputs.size());
  for (std::int64_t k = 0; k < outputs.size(); ++k) {
    const auto term = [&, start = starts.offset(k)](std::int64_t i) {
      return a.load(operands.a, start + terms.offset(i));
    };
    results[k] = reference::reduce<Real>(problem.op, problem.propagates_nan, terms.size(), term);
  }

  const Elements<Real> c(problem.c_type);
  for (std::int64_t k = 0; k < outputs.size(); ++k) {
    Real value = static_cast<Real>(problem.alpha) * results[k].value;
    if (problem.beta != 0) value += static_cast<Real>(problem.beta) * c.load(operands.c, outputs.offset(k));
    c.store(operands.c, outputs.offset(k), value);
    if (const auto index = static_cast<std::int32_t>(results[k].index); problem.has_indices)
      std::memcpy(static_cast<std::byte*>(operands.indices) + k * sizeof index, &index, sizeof index);
  }
}

}  // namespace

void run_on_cpu(const Problem& problem, const Operands& operands) {
  (problem.computes_in_double() ? run_in<double> : run_in<float>)(problem, operands);
}

}  // namespace dnnshim::reduction
