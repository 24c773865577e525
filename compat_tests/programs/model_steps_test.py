#!/usr/bin/env python3
"""What model_steps.py makes of its workers' answers, with stand-ins that need no GPU."""

import sys
import tempfile
import unittest
from itertools import cycle
from pathlib import Path

sys.dont_write_bytecode = True
from model_steps import Side, Worker, measure

# Maps the files in MAPS, and answers with the times in TIMES until they run out.
STAND_IN = """
import mmap, os, sys
maps = [mmap.mmap(os.open(path, os.O_RDWR), 0) for path in os.environ["MAPS"].splitlines()]
for _, time in zip(sys.stdin, os.environ["TIMES"].split()):
    print(time, os.getpid(), flush=True)
"""
STEADY = "0 900 70 50 50 99 50 49 12"


class Steps(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(suffix=" with a space")
        self.addCleanup(folder.cleanup)
        self.ours, self.real = (Path(folder.name).resolve() / name / "libcudnn.so.9" for name in ("ours", "real"))
        for path in self.ours, self.real:
            path.parent.mkdir()
            path.write_text("x")

    def cells(self, *times: str, leaks_cudnn: bool = False) -> str:
        both = f"{self.ours}\n{self.real}"
        kinds = [
            Side("cuDNN", [], {"MAPS": str(self.real)}, False, True),
            Side("preloaded", ["env"], {"MAPS": both}, True, True),
            Side("no cuDNN", [], {"MAPS": both if leaks_cudnn else str(self.ours)}, True, False),
        ]
        sides = [side._replace(variables=side.variables | {"TIMES": time}) for side, time in zip(cycle(kinds), times)]
        return " ".join(measure([Worker(side, [sys.executable, "-S", "-c", STAND_IN]) for side in sides], self.ours))

    def test_a_step_is_the_median_after_the_warm_up(self) -> None:
        cells = self.cells(STEADY, "0 800 1 40 41 39 40 40 9", "0 300 1 55 55 55 55 55 8")
        self.assertEqual(cells, "50.0 40.0 -20.0% 55.0 +10.0% 900 800 300 12.0 9.0 8.0")

    def test_one_slow_process_of_three_does_not_decide(self) -> None:
        slow, quick = "0 990 1 60 60 60 60 60 9", "0 700 1 45 45 45 45 45 9"
        cells = self.cells(STEADY, slow, STEADY, STEADY, quick, STEADY, STEADY, quick, "0")
        self.assertEqual(cells, "50.0 45.0 -10.0% fails - 900 700 fails 12.0 9.0 fails")

    def test_a_side_that_ends_early_gets_no_time(self) -> None:
        self.assertEqual(self.cells(STEADY, STEADY, "0 300 1 55"), "50.0 50.0 +0.0% fails - 900 900 fails 12.0 12.0 fails")
        with self.assertRaisesRegex(RuntimeError, "fails on cuDNN"):
            self.cells("0", STEADY, STEADY)

    def test_a_side_with_the_wrong_libraries_is_refused(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "'no cuDNN' mapped"):
            self.cells(STEADY, STEADY, STEADY, leaks_cudnn=True)


unittest.main()
