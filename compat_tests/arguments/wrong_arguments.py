#!/usr/bin/env python3
"""Usage: wrong_arguments.py [--record] LIBRARY

Calls every function of ours with null, unset, negative, huge and mismatched arguments, on the GPU unless
DNNSHIM_BACKEND is cpu. No call may crash, a refused one must name its cause and write nothing, and the status must be the
one in cudnn.txt unless differences.txt says why not. --record prints a new cudnn.txt, given the real library.
"""

import itertools
import os
import re
import subprocess
import sys
from pathlib import Path

from calls import all_calls
from sweep import CRASHED, NOT_MADE, sweep

HERE = Path(__file__).resolve().parent
SKIPPED = 77

# Like cuDNN, it answers with zeros when it fails.
WRITES_ON_FAILURE = "GetConvolution2dForwardOutputDim"


def lines_of(name):
    return [line.split() for line in (HERE / name).read_text(encoding="utf-8").splitlines() if line and line[0] != "#"]


def print_recording(calls, outcomes):
    print("# What real cuDNN answers, as `function parameter mistake=status ...`. From wrong_arguments.py --record.")
    for (function, parameter), group in itertools.groupby(zip(calls, outcomes), lambda pair: pair[0][:2]):
        answers = [f"{call[2]}={outcome.status}" for call, outcome in group if outcome.status not in (CRASHED, NOT_MADE)]
        if answers:
            print(function, parameter, *answers)


def read_recording():
    return {
        (function, parameter, answer.split("=")[0]): answer.split("=")[1]
        for function, parameter, *answers in lines_of("cudnn.txt")
        for answer in answers
    }


def fault_of(call, outcome, recorded, differences):
    function, parameter, mistake, _ = call
    if outcome.status == CRASHED:
        return "crashed or hung"
    if mistake == "correct" and outcome.status != "0":
        return "refused a correct call"
    if outcome.status not in ("0", NOT_MADE):
        if outcome.wrote and function != WRITES_ON_FAILURE:
            return "wrote to an output and failed"
        if not re.match(rf"cudnn{function}: \S", outcome.message):
            return "named no cause"
    theirs = recorded.get(call[:3], outcome.status)
    words = (theirs, outcome.status, function, f"{parameter}:{mistake}")
    if theirs == outcome.status or any(all(map(re.fullmatch, patterns, words)) for patterns in differences):
        return None
    return f"gave {outcome.status} where cuDNN gives {theirs}"


def restart_under_sanitizer(library):
    """AddressSanitizer's runtime must be loaded before Python. What Python leaves at exit is no leak of ours."""
    found = re.search(r"=> (\S*asan[^/\s]*)", subprocess.check_output(["ldd", library], text=True))
    if found and found[1] not in os.environ.get("LD_PRELOAD", ""):
        environment = os.environ | {"LD_PRELOAD": found[1], "ASAN_OPTIONS": "detect_leaks=0"}
        os.execve(sys.executable, [sys.executable, "-B", *sys.argv], environment)


def main():
    if len(sys.argv) < 2 or sys.argv[1:-1] not in ([], ["--record"]):
        sys.exit(__doc__)
    library = sys.argv[-1]
    if os.environ.get("DNNSHIM_BACKEND") != "cpu" and subprocess.getstatusoutput("nvidia-smi --list-gpus")[0] != 0:
        print("Skipped: needs a GPU")
        return SKIPPED
    restart_under_sanitizer(library)
    os.environ["DNNSHIM_FORWARD"] = "off"
    calls = list(all_calls())
    outcomes = sweep(library, calls)
    if sys.argv[1] == "--record":
        print_recording(calls, outcomes)
        return 0

    recorded, differences = read_recording(), lines_of("differences.txt")
    faults = 0
    for call, outcome in zip(calls, outcomes):
        if fault := fault_of(call, outcome, recorded, differences):
            faults += 1
            print(f"{call[0]} {call[1]}:{call[2]} {fault}. {outcome.message}")
    compared = sum(call[:3] in recorded for call in calls)
    same = sum(recorded.get(call[:3]) == outcome.status for call, outcome in zip(calls, outcomes))
    print(f"{len(calls)} calls, {faults} faults. cuDNN has a status for {compared}, and ours is the same for {same}")
    return 1 if faults > 0 or compared < len(calls) * 3 // 4 else 0


if __name__ == "__main__":
    sys.exit(main())
