#pragma once

#include "library/fixtures.h"

namespace dnnshim::test {

// Owns a descriptor of any type.
template <class Pointer, cudnnStatus_t (*kCreate)(Pointer*), cudnnStatus_t (*kDestroy)(Pointer)>
class Owned {
 public:
  Owned() { REQUIRE(kCreate(&descriptor_) == CUDNN_STATUS_SUCCESS); }
  Owned(const Owned&) = delete;
  ~Owned() { kDestroy(descriptor_); }

  operator Pointer() const { return descriptor_; }

 private:
  Pointer descriptor_ = nullptr;
};

}  // namespace dnnshim::test

#define DNNSHIM_OWNED(Name)                                                      \
  dnnshim::test::Owned<cudnn##Name##Descriptor_t, cudnnCreate##Name##Descriptor, \
                       cudnnDestroy##Name##Descriptor>
