# Parsing the standard library and Catch2 is a third of the time to compile most files, so it is done once.
#
# CMake's own target_precompile_headers wants one set of flags a target, and ours differ by file. GCC instead takes the
# first file in the folder <header>.gch that suits the flags, and reads the header itself if none does.
# A compiler cache does better without any of this, and other build types still show a missing #include.

set(precompiled ${PROJECT_BINARY_DIR}/precompiled)

# Makes the target precompiled_<name>: <name>.h, compiled with and without optimisation.
function(dnnshim_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;FLAGS;DEPENDS")
  set(header ${precompiled}/${name}.h)
  list(TRANSFORM arg_HEADERS REPLACE ".+" "#include <\\0>\n")
  string(JOIN "" content ${arg_HEADERS})
  file(CONFIGURE OUTPUT ${header} CONTENT "${content}")
  separate_arguments(user_flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
  foreach(level O0 O2)
    add_custom_command(OUTPUT ${header}.gch/${level} DEPENDS ${header} ${arg_DEPENDS} COMMAND_EXPAND_LISTS VERBATIM
      COMMAND ${CMAKE_COMMAND} -E make_directory ${header}.gch
      COMMAND ${CMAKE_CXX_COMPILER} ${user_flags} -std=c++20 -fvisibility=hidden -ffp-contract=off -${level}
              ${arg_FLAGS} -x c++-header ${header} -o ${header}.gch/${level})
  endforeach()
  add_custom_target(precompiled_${name} DEPENDS ${header}.gch/O0 ${header}.gch/O2)
endfunction()

function(dnnshim_use_precompiled)
  dnnshim_compiled_targets(targets ${PROJECT_SOURCE_DIR})
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    if(type STREQUAL "EXECUTABLE" AND dnnshim_test_support IN_LIST libraries)
      set(name tests)
    elseif(type MATCHES "^(STATIC|OBJECT)_LIBRARY$" AND NOT target STREQUAL "dnnshim_test_support")
      set(name standard)
    else()
      continue()
    endif()
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-include${precompiled}/${name}.h>")
    # Given precompiled headers, GCC 12 sees overflows in std::string's branches that cannot be taken.
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-Wno-array-bounds;-Wno-stringop-overflow;-Wno-stringop-overread;-Wno-restrict>")
    add_dependencies(${target} precompiled_${name})
  endforeach()
endfunction()

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR NOT CMAKE_BUILD_TYPE STREQUAL "Release" OR CMAKE_CXX_COMPILER_LAUNCHER)
  return()
endif()

set(standard_headers
  algorithm array atomic bit charconv cmath cstdint cstdio cstdlib cstring functional limits map memory mutex numeric
  optional set span string string_view utility vector)
dnnshim_precompile(standard HEADERS ${standard_headers} FLAGS -fPIC)
if(TARGET dnnshim_test_support)
  set(catch_folders "$<TARGET_PROPERTY:dnnshim_test_support,INCLUDE_DIRECTORIES>")
  dnnshim_precompile(tests HEADERS ${standard_headers} support/catch.h
    FLAGS -fPIE "-I$<JOIN:${catch_folders},$<SEMICOLON>-I>"
          "-D$<JOIN:$<TARGET_PROPERTY:dnnshim_test_support,INTERFACE_COMPILE_DEFINITIONS>,$<SEMICOLON>-D>"
    DEPENDS ${PROJECT_SOURCE_DIR}/compat_tests/support/catch.h)
endif()
dnnshim_use_precompiled()
