#include "comparison/results.h"

namespace dnnshim::harness {

// These fail to compile if a member is left out.
auto members_of(Evidence& evidence) {
  auto& [element, input, baseline, candidate, referee, tolerance] = evidence;
  return std::tie(element, input, baseline, candidate, referee, tolerance);
}

auto members_of(SideResult& side) {
  auto& [fault, status, engine, judged, wrong, workspace, error, share, values] = side;
  return std::tie(fault, status, engine, judged, wrong, workspace, error, share, values);
}

auto members_of(Result& result) {
  auto& [number, problem, type, plan, elements, usage, verdict, blame, cause, worse, changed, not_finite,
         unanswered, fails, accepted, sides, evidence, shrunk, timing, timing_fault] = result;
  return std::tie(number, problem, type, plan, elements, usage, verdict, blame, cause, worse, changed,
                  not_finite, unanswered, fails, accepted, sides, evidence, shrunk, timing, timing_fault);
}

template std::string to_bytes(Result value);
template Result from_bytes(std::string_view bytes);

}  // namespace dnnshim::harness
