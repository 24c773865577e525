#pragma once

#include <cudnn.h>
#include <cxxabi.h>

#include <cstddef>
#include <iostream>
#include <type_traits>
#include <typeinfo>

// Prints what the cudnn.h on the include path says about a name. See headers_match_cudnn.sh.

template <class Type>
const char* spelling() {
  return abi::__cxa_demangle(typeid(Type).name(), nullptr, nullptr, nullptr);
}

template <class Type>
void print_type(const char* name) {
  // Through a pointer, because the type may be incomplete.
  std::cout << name << ' ' << spelling<Type*>();
  if constexpr (std::is_enum_v<Type>) std::cout << " over " << spelling<std::underlying_type_t<Type>>();
  if constexpr (requires {
                  requires std::is_object_v<Type>;
                  sizeof(Type);
                }) {
    std::cout << " size " << sizeof(Type) << " alignment " << alignof(Type);
  }
  std::cout << '\n';
}

#define CONSTANT(name) std::cout << #name " = " << +(name) << ' ' << spelling<decltype(name)>() << '\n';
#define TYPE(name) print_type<name>(#name);
#define FUNCTION(name) print_type<decltype(name)>(#name);
#define FIELD(type, name)                                                                                \
  std::cout << #type "." #name " at " << offsetof(type, name) << ' ' << spelling<decltype(type::name)>() \
            << '\n';
