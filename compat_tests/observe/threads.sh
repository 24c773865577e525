#!/usr/bin/env bash
# Usage: threads.sh BUILD_DIR
# Eight threads, with observation off and on. tools/check also runs this under ThreadSanitizer.
# shellcheck source=compat_tests/support/expect.sh
source "$(dirname "$0")/../support/expect.sh"
export DNNSHIM_BACKEND=cpu DNNSHIM_CUDNN=$stand_ins/current

exits 0 client threads
equal "$(cat printed)" ""
equal "$(ls)" printed

exits 0 env DNNSHIM_TRACE=trace DNNSHIM_PROFILE=profile DNNSHIM_WATCH=watch DNNSHIM_RECORD=record \
  DNNSHIM_RECORD_INPUTS=1k client threads
equal "$(grep -c '^softmax_forward .* # by=dnnshim$' trace) $(grep -c '^#- convolution_backward_bias .* # by=cudnn$' trace)" "200 200"
equal "$(grep -c ' # calls=200 ' profile) $(grep -c ' # calls=200 ' record)" "2 2"
equal "$(grep -c '"ph":"X"' profile.json)" 400
equal "$(grep -c '^# call .* made NaN' watch)" 200
equal "$(grep -c 'made NaN' printed)" 10
printed "further findings go only to $work/watch"
printed "The real cuDNN served 200 of 400 calls"

exits 0 env DNNSHIM_TRACE=cancelled client cancel
printed "still to be cancelled"
holds cancelled by=cudnn
