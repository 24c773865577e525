#pragma once

#include "core/twin.h"

namespace dnnshim {

// A descriptor that is only a struct of values. forward/mirrors.h says how they reach its twin.
template <class Described>
struct PlainDescriptor : Described {
  using Values = Described;

  bool is_set = false;
  Twin<void*> twin;

  void assign(const Values& values) {
    static_cast<Values&>(*this) = values;
    is_set = true;
    twin.mark_stale();
  }
};

}  // namespace dnnshim
