#!/usr/bin/env bash
# Usage: watch_on_gpu.sh BUILD_DIR [LAUNCHER...]    such as: watch_on_gpu.sh build compute-sanitizer --error-exitcode 1
if ! nvidia-smi --list-gpus >/dev/null 2>&1; then
  echo "Skipped: needs a GPU"
  exit 77
fi
# shellcheck source=compat_tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

exits 0 env DNNSHIM_WATCH=watch.suite "LD_LIBRARY_PATH=$build/lib" "${@:2}" watch_on_gpu
tail -n 1 printed
equal "$(sed -nE 's/^# call ([0-9]+),.*made NaN here, from finite inputs$/\1/p' watch.suite* | xargs)" "$(seq 2 2 32 | xargs)"
equal "$(cat watch.suite* | grep -c '^# call')" 16
equal "$(cat watch.suite* | grep -cE 'output y\[(0,2,0,0|6,4,128,130|2,4,6,8)\] = nan')" 16
