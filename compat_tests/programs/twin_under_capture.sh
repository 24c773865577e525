#!/usr/bin/env bash
# Usage: twin_under_capture.sh BUILD_DIR [REAL_LIBRARY]
set -euo pipefail

if (($# < 2)) || ! nvidia-smi --list-gpus >/dev/null 2>&1; then
  echo "Skipped: needs a GPU and real cuDNN"
  exit 77
fi
DNNSHIM_BACKEND=cuda DNNSHIM_FORWARD=tensors DNNSHIM_CUDNN=$2 "$1/tests/twin_under_capture"
