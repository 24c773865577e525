"""Compares the results of runs under dnnshim with those of two runs without it.

Usage: compare.py PLAIN.npz PLAIN_AGAIN.npz exact|close=RUN.npz...
Each result, named CASE.LABEL, is judged on its own scale, so that a large one cannot hide a small one.
`exact` demands the same bits wherever the plain runs repeat. The rest must agree within rounding. Training
magnifies rounding, so a result of a case such as resnet_f32 may instead be about as near to that of resnet_exact,
computed in double precision, as the plain run's is.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Shares of a result's largest magnitude. The second is two steps of bf16, for a case that names a coarse type.
F32_TOLERANCE = 2.0**-12
COARSE_TOLERANCE = 2.0**-7
COARSE_TYPES = {"f16", "bf16", "tf32"}

# How much further from the exact result than cuDNN's, in the Euclidean norm, and how far whatever cuDNN's is.
MOST_OVER_CUDNN = 2.0
MOST_FROM_EXACT = 2.0**-4

Array = NDArray[np.float32]


def judge(plain: Array, run: Array, exact: Array | None, tolerance: float) -> tuple[float, str]:
    """The relative difference, and what is wrong if anything is."""
    if not np.isfinite(plain).all() or not plain.any():
        return np.nan, "the plain result is zero or not finite"
    error = np.abs(run - plain).max() / np.abs(plain).max()
    if tolerance == 0:
        return error, "" if run.tobytes() == plain.tobytes() else f"is not identical, and differs by {error:.2g}"
    if error <= tolerance:
        return error, ""
    if exact is None:
        return error, f"differs by {error:.2g}"
    ours, theirs = (np.linalg.norm(side - exact) / np.linalg.norm(exact) for side in (run, plain))
    is_near = ours <= min(MOST_OVER_CUDNN * theirs, MOST_FROM_EXACT)
    return error, "" if is_near else f"is {ours:.2g} from exact, and cuDNN's {theirs:.2g}"


def main(plain_path: str, again_path: str, *runs: str) -> int:
    plain, again = dict(np.load(plain_path)), dict(np.load(again_path))
    failed = False
    for demand, path in (run.split("=", 1) for run in runs):
        results = np.load(path)
        errors: dict[str, list[float]] = {}
        for name, expected in plain.items():
            case, label = name.split(".", 1)
            words = case.split("_")
            tolerance = COARSE_TOLERANCE if COARSE_TYPES & set(words) else F32_TOLERANCE
            if demand == "exact" and again[name].tobytes() == expected.tobytes():
                tolerance = 0
            error, fault = judge(expected, results[name], plain.get(f"{words[0]}_exact.{label}"), tolerance)
            errors.setdefault(case, []).append(error)
            if fault:
                print(f"FAILED: {Path(path).stem}: {name} {fault}")
                failed = True
        for case, found in errors.items():
            print(f"{Path(path).stem:16}{case:28}{len(found):4} results differ by at most {np.max(found):.2g}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
