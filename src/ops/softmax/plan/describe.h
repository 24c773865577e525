#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/device_facts.h"
#include "ops/softmax/plan/plan.h"
#include "ops/softmax/problem.h"

// Plans by name, for tools that must reach every one of them.
namespace dnnshim::softmax {

std::string_view plan_name(const Plan& plan);
std::string_view plan_name(const Problem& problem, const Addresses& addresses, const DeviceFacts& facts);

std::span<const std::string_view> all_plan_names();

// The name and every tuning choice.
std::string describe(const Plan& plan);

}  // namespace dnnshim::softmax
