#pragma once

#include "core/descriptors/dropout.h"
#include "core/handle.h"

// A dropout descriptor's twin is set along with ours: setting it takes a handle, and the real library's RNN
// and attention descriptors keep its address.
//
// Seeding the real library's states is slow. It is done at once the first time, since a program
// may copy them, or restore them into another descriptor. Seeding them again is put off until they are
// *lent*, which is when a descriptor that holds them first goes into a forwarded call.
namespace dnnshim::forward {

enum class States : std::uint8_t { seeded, restored };

// Fails, and leaves `bytes` alone, where there is no real library.
Status get_real_state_bytes(cudnnHandle_t handle, std::size_t& bytes);

// Call it before the descriptor takes the values.
Status set_twin(cudnnDropoutStruct& descriptor, cudnnHandle_t handle, const DropoutDescriptor& values,
                States use);

// Replaces our descriptor with its twin, and lends its states. Null stays null.
Status to_twin(cudnnDropoutDescriptor_t& descriptor);

// Replaces a twin that the real library has handed back with its owner. `descriptor` may be null.
void to_owner(cudnnDropoutDescriptor_t* descriptor);

void destroy_twin(cudnnDropoutStruct& descriptor);

}  // namespace dnnshim::forward
