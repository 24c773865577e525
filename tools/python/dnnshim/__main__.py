"""The wheel's `dnnshim` command, which becomes the native program."""

import os
import signal
import sys

from . import PREFIX


def main() -> None:
    # Python ignores these, and every program under `dnnshim run` would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    program = str(PREFIX / "bin" / "dnnshim")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
