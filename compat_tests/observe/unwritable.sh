#!/usr/bin/env bash
# Usage: unwritable.sh BUILD_DIR
# An output that cannot be written is reported once, and never stops the program.
# shellcheck source=compat_tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"
export DNNSHIM_BACKEND=cpu DNNSHIM_CUDNN=$stand_ins/current

# goes_on CAUSE COMMAND...
goes_on() {
  exits 0 "${@:2}"
  equal "$(grep -c 'cannot write' "$work/printed")" 1
  printed "$1; the program goes on"
}

for variable in DNNSHIM_TRACE DNNSHIM_PROFILE DNNSHIM_RECORD DNNSHIM_WATCH; do
  goes_on "$work/missing/file: No such file or directory" env "$variable=missing/file" client variety
done
goes_on "$work/.: Is a directory" env DNNSHIM_TRACE=. client variety
goes_on "/dev/full: No space left on device" env DNNSHIM_TRACE=/dev/full DNNSHIM_RECORD=/dev/full client variety
goes_on "/dev/full: No space left on device" dnnshim run --trace /dev/full -- client variety
[[ -c /dev/full ]] || fail "the device was replaced"

# The launcher speaks for all its processes, and keeps the outputs that it can write.
goes_on "No such file or directory" dnnshim run --profile missing/file --trace trace -- sh -c 'client add; client add'
printed "2 calls traced"
exits 0 env TMPDIR=missing dnnshim run --trace trace -- client add
printed "no summary"
holds trace by=cudnn

touch dnnshim-inputs
goes_on "Not a directory" dnnshim run --record suite --record-inputs 1k -- client variety
lacks suite inputs=

# Room that runs out in the middle of a line, where a write would also raise SIGXFSZ.
# The pipe keeps the limit from what the client prints.
limited() { prlimit --fsize=3000 "$@" 2>&1 | cat; }
goes_on "File too large" limited env DNNSHIM_{TRACE=cut,RECORD=cut.suite,PROFILE=cut.profile} client repeat 300 100
for file in cut cut.suite; do
  (($(stat -c %s $file) > 2800)) || fail "$file is too short"
  exits 0 dnnshim list --suite $file
done
equal "$(tail -n 1 cut.profile.json)" "]"

# Nothing reaches a file of the program's that has taken over our descriptors.
echo mine >own
goes_on "Bad file descriptor" env DNNSHIM_{TRACE=closed,RECORD=closed.suite,PROFILE=closed.profile} client daemon
equal "$(cat own)" mine

# The trace's reader leaves.
DNNSHIM_TRACE=- client repeat 20000 3 2>&1 >/dev/null | head -n 1 >/dev/null || fail "a closed pipe ended the program"
