#!/usr/bin/env bash
# Usage: observed.sh BUILD_DIR PYTHON
# The observers see a call's arguments before they are checked.
# shellcheck source=compat_tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"

exits 0 env DNNSHIM_{BACKEND=cpu,TRACE=trace,PROFILE=profile,WATCH=watch,RECORD=record,RECORD_INPUTS=1M} \
  "$2" -B "$here/wrong_arguments.py" "$shim"
not_printed "was not observed"
for suite in trace record; do exits 0 dnnshim list --suite ./$suite; done
