#!/usr/bin/env bash
# Usage: cutlass.sh CMAKE ROOT
# Configuring takes a whole CUTLASS, and names the fault of one that would break the build later.
set -euo pipefail
cmake=$1 root=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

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
  # CMake wraps its warnings.
  output=$(CUTLASS_ROOT=$tree "$cmake" -S "$work" -B "$tree/build" 2>&1 | tr -s ' \n' ' ')
  [[ $output =~ $4 ]] || { echo "$1: expected '$4' in: $output" >&2 && exit 1; }
}

expect source-tree 2 tools/util/include 'has: ON'
expect installed 2 include 'has: ON'
expect core-alone 2 elsewhere 'lacks tools/util/include.*has: OFF'
expect too-old 1 include '4.2 or later was not found.*has: OFF'
