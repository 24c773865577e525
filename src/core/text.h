#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace dnnshim {

// Joins strings and integers. Streams are avoided because they run initialisers at load time.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_enum_v<Part>) {
      text += std::to_string(static_cast<long long>(part));
    } else if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

}  // namespace dnnshim
