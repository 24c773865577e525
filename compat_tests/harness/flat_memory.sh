#!/usr/bin/env bash
# Usage: flat_memory.sh BUILD_DIR
# A longer suite takes about the same memory, with findings and every report.
# shellcheck source=compat_tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"
export DNNSHIM_BACKEND=cpu LD_LIBRARY_PATH=$build/lib TMPDIR=$work

# A sanitizer holds on to freed memory, and some sandboxes keep no peak.
if grep -qa '__[at]san_init' "$build/bin/dnnshim" || ! grep -q VmHWM /proc/self/status; then exit 77; fi
cp "$build/tests/libplanted.so" libplanted_last_element.so
mkfifo page accepted

# Measures the program alone, since a worker's fixed size would hide it. It waits at the second pipe while we look.
measure_peak_kib() {
  seq -f 'softmax_forward dims=1x10x1x1 seed=%.0f' "$1" >suite
  dnnshim diff --baseline shim --candidate ./libplanted_last_element.so --suite ./suite --threads 2 \
    --json report.json --junit report.xml --html page --write-accepted accepted >summary 2>&1 &
  timeout 300 cat page >report.html || fail "no page after: $(cat summary)"
  peak_kib=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$!/status")
  equal "$(grep -c '^candidate wrong: ' accepted)" "$1"
  exits 1 wait $!
  equal "$(grep -c '<failure ' report.xml)" "$1"
  equal "$(grep -c '^{"number":' report.html)" "$1"
}

measure_peak_kib 300
short=$peak_kib
measure_peak_kib 3000
echo "peaks: $short KiB, and $peak_kib KiB for ten times the problems"
((peak_kib - short < 2048)) || fail "memory grows with the suite"
equal "$(find . -name 'dnnshim-*')" ""
