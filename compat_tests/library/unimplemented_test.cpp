#include <string_view>

#include "api/undeclared.h"
#include "library/fixtures.h"

namespace dnnshim::test {
namespace {

void check_outcome(const std::string& name, cudnnStatus_t status, std::string_view implementation) {
  CAPTURE(name);
  const bool is_ours = implementation.find("kForwarded") == std::string_view::npos &&
                       !implementation.starts_with("forward::") && implementation != "refuse_undeclared";
  CHECK((status != CUDNN_STATUS_NOT_SUPPORTED) == is_ours);
  if (status != CUDNN_STATUS_SUCCESS) CHECK(last_error().starts_with(name + ": "));
}

// Arguments of all zeros must not crash the implemented functions either.
template <class Result, class... Parameters>
void check_row(const char* name, Result (*function)(Parameters...), const char* implementation) {
  if constexpr (std::is_same_v<Result, cudnnStatus_t>) {
    check_outcome(name, function(Parameters{}...), implementation);
  }
}

TEST_CASE(
    "Without a real library, exactly the forwarded functions return NOT_SUPPORTED, and name themselves") {
#define DNNSHIM_FUNCTION(name, count, implementation, ...) check_row(#name, name, #implementation);
#include "api/table.def"
#undef DNNSHIM_FUNCTION
}

}  // namespace
}  // namespace dnnshim::test
