#!/usr/bin/env bash
# Usage: cutlass.sh BUILD_DIR CMAKE
# Configuring takes a whole CUTLASS, and names the fault of one that would break the build later.
# shellcheck source=compat_tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"
cmake=$2 root=$here/../..

cat >"$work/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(probe NONE)
set(DNNSHIM_HAS_CUDA ON)
include("$root/cmake/Cutlass.cmake")
message(STATUS "has: \${DNNSHIM_HAS_CUTLASS}")
END

# expect NAME MINOR_VERSION FOLDER_OF_UTILITIES PATTERN
expect() {
  local tree=$work/$1 output
  mkdir -p "$tree/include/cutlass" "$tree/$3/cutlass/util"
  printf '#define CUTLASS_MAJOR 4\n#define CUTLASS_MINOR %s\n' "$2" >"$tree/include/cutlass/version.h"
  touch "$tree/$3/cutlass/util/packed_stride.hpp"
  CUTLASS_ROOT=$tree exits 0 "$cmake" -S "$work" -B "$tree/build"
  # CMake wraps its warnings.
  output=$(tr -s ' \n' ' ' <"$work/printed")
  [[ $output =~ $4 ]] || fail "$1: expected '$4' in: $output"
}

expect source-tree 2 tools/util/include 'has: ON'
expect installed 2 include 'has: ON'
expect core-alone 2 elsewhere 'lacks tools/util/include.*has: OFF'
expect too-old 1 include '4.2 or later was not found.*has: OFF'
