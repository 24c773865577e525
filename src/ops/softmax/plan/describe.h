#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "core/device_facts.h"
#include "ops/softmax/problem.h"

// Plans by name, for tools that must reach every one of them.
namespace dnnshim::softmax {

// Each tensor's address; only its remainder by 16 matters.
using Addresses = std::array<std::size_t, kMaxTensors>;

std::string_view plan_name(const Problem& problem, const Addresses& addresses, const DeviceFacts& facts);

std::span<const std::string_view> all_plan_names();

}  // namespace dnnshim::softmax
