"""Compares the results of runs under dnnshim with those of two runs without it.

Usage: compare.py PLAIN.npz PLAIN_AGAIN.npz exact|close=RUN.npz...
`exact` demands the same bits wherever the plain runs repeat. The rest must agree within rounding. Training
magnifies rounding, so a result of a case such as resnet_f32 may instead be about as near to that of resnet_exact,
computed in double precision, as the plain run's is.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Of a result's largest magnitude: two steps of bf16, the coarsest type in use.
TOLERANCE = 2.0**-7

# How much further from the exact result than cuDNN's, in the Euclidean norm.
MOST_OVER_CUDNN = 2.0

Array = NDArray[np.float32]


def verdict(plain: Array, again: Array, run: Array, exact: Array | None, demand: str) -> str:
    if not np.isfinite(plain).all() or not plain.any():
        return "FAILED: the plain result is zero or not finite"
    if run.tobytes() == plain.tobytes():
        return "identical"
    repeats = again.tobytes() == plain.tobytes()
    error = np.abs(run - plain).max() / np.abs(plain).max()
    if demand == "close" and exact is not None and error > TOLERANCE:
        ours, theirs = (np.linalg.norm(side - exact) / np.linalg.norm(exact) for side in (run, plain))
        failed = "" if ours <= MOST_OVER_CUDNN * theirs else "FAILED: "
        return f"{failed}{ours:.2g} from exact, cuDNN {theirs:.2g}"
    if (demand == "exact" and repeats) or not error <= TOLERANCE:
        return f"FAILED: differs by {error:.2g}"
    return "within rounding" if repeats else "within rounding (cuDNN does not repeat)"


def main(plain_path: str, again_path: str, *runs: str) -> int:
    plain, again = dict(np.load(plain_path)), dict(np.load(again_path))
    failed = False
    for demand, path in (run.split("=", 1) for run in runs):
        results = np.load(path)
        verdicts: dict[str, set[str]] = {}
        for name, expected in plain.items():
            exact = plain.get(f"{name.split('_')[0]}_exact.{name.split('.')[1]}")
            found = verdict(expected, again[name], results[name], exact, demand)
            verdicts.setdefault(name.split(".")[0], set()).add(found)
            failed |= found.startswith("FAILED")
        for case, distinct in verdicts.items():
            print(f"{Path(path).stem:16}{case:28}{'; '.join(sorted(distinct))}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
