"""Makes every call of calls.py in a child process, and starts another where one crashes or hangs."""

import os
import signal
import sys
import traceback
from dataclasses import dataclass

from calls import Arguments, Refused
from library import Library
from memory import GpuMemory, HostMemory

SECONDS_FOR_A_CALL = 10
CRASHED, NOT_MADE = "crashed", "not-made"


@dataclass
class Outcome:
    status: str  # a number, CRASHED or NOT_MADE
    wrote: bool = False
    message: str = ""


def make_call(library, memory, function, changes):
    memory.start_call()
    arguments = Arguments(library, memory)
    try:
        values = arguments.of(function, changes)
        library.last_error()
        status = library.call(function, values)
    except Refused:
        return Outcome(NOT_MADE)
    finally:
        arguments.release()
    if memory.has_faulted():
        return Outcome(CRASHED)
    return Outcome(str(status), not memory.is_untouched(), library.last_error() if status != 0 else "")


def serve(path, calls, pipe):
    memory = HostMemory() if os.environ.get("DNNSHIM_BACKEND") == "cpu" else GpuMemory()
    library = Library(path)
    for function, _, _, changes in calls:
        signal.alarm(SECONDS_FOR_A_CALL)
        outcome = make_call(library, memory, function, changes)
        if outcome.status == CRASHED:
            return
        print(outcome.status, int(outcome.wrote), " ".join(outcome.message.split()), file=pipe, flush=True)


def sweep(path, calls):
    outcomes = []
    while len(outcomes) < len(calls):
        reading, writing = os.pipe()
        if os.fork() == 0:
            try:
                serve(path, calls[len(outcomes) :], os.fdopen(writing, "w"))
            except (OSError, RuntimeError):  # the library or the GPU is not there
                traceback.print_exc()
                os._exit(2)
            os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            for line in pipe:
                status, wrote, message = line.rstrip("\n").split(" ", 2)
                outcomes.append(Outcome(status, wrote == "1", message))
        if os.waitstatus_to_exitcode(os.wait()[1]) == 2:
            sys.exit(2)
        if len(outcomes) < len(calls):
            outcomes.append(Outcome(CRASHED))
    return outcomes
