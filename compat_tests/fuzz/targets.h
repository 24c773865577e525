#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dnnshim::fuzz {

// A reader of something that a user may have typed or damaged.
struct Target {
  std::string_view name;

  // False if the input is refused with a message. Throws if anything else goes wrong.
  bool (*read)(const std::string& input);

  // Good inputs to start from.
  std::vector<std::string> (*seeds)();
};

std::span<const Target> targets();

}  // namespace dnnshim::fuzz
