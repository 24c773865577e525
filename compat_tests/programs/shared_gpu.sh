#!/usr/bin/env bash
# Usage: shared_gpu.sh BUILD_DIR [REAL_LIBRARY]
if (($# < 2)) || ! nvidia-smi --list-gpus >/dev/null 2>&1; then
  echo "Skipped: needs a GPU and real cuDNN"
  exit 77
fi
# shellcheck source=compat_tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"
unset WORLD_SIZE OMPI_COMM_WORLD_SIZE PMI_SIZE SLURM_NTASKS
export LD_LIBRARY_PATH=$build/lib DNNSHIM_CUDNN=$2 DNNSHIM_TRACE=-

# served_by WHO [VARIABLE=VALUE...]
served_by() {
  exits 0 env "${@:2}" beside_waiting_kernel nhwc
  printed "by=$1"
}
served_by dnnshim WORLD_SIZE=1
served_by cudnn WORLD_SIZE=2
served_by dnnshim WORLD_SIZE=2 DNNSHIM_GPU=exclusive
served_by dnnshim DNNSHIM_GPU=shared DNNSHIM_FORWARD=off

exits 0 env WORLD_SIZE=2 beside_waiting_kernel
printed "by=dnnshim"
# The reason for the setting, and proof that the program can fail.
exits 3 env DNNSHIM_GPU=exclusive beside_waiting_kernel
