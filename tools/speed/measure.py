#!/usr/bin/env python3
"""Takes the measurements behind the docs' tables on this machine's GPU. Other options go to `dnnshim bench` and `diff`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from random_layers import draw_lines
from results import BENCHMARKS, RANDOM_LAYERS, Card

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "compat_tests/programs"
PRINTED = ["model-steps", "models-accuracy", "train-alone", "overhead", "footprint"]
UNFITTED_SEED = 6
PARTS = [*BENCHMARKS, RANDOM_LAYERS, "softmax-accuracy", *PRINTED]


def harness_command(part: str, dnnshim: Path, card: Card) -> list[str]:
    suite = part
    if part == RANDOM_LAYERS:
        suite = str(card.folder / f"{part}.suite")
        Path(suite).write_text("\n".join(draw_lines(1000, UNFITTED_SEED)), encoding="utf-8")
    job = ["diff", "--suite", "softmax"] if part == "softmax-accuracy" else ["bench", "--suite", suite]
    return [str(dnnshim), *job, "--json", str(card.folder / f"{part}.json")]


def program_command(part: str, dnnshim: Path, card: Card) -> list[str]:
    prefix = subprocess.check_output([dnnshim, "--prefix"], text=True).strip()
    library = f"{prefix}/lib/libcudnn.so.9"
    if part == "footprint":
        return [str(ROOT / "build/tests/footprint"), card.cudnn_path(), library]
    run = "dnnshim run"
    # Processes differ among themselves by about as much as forwarding costs, so the first three run several times.
    launchers = [""] * 4 + [f"{run} --"] * 2 + [f"{run} --forward all --"] * 4
    launchers += [f"{run} --forward all --{observer} --" for observer in ("trace", "profile", "watch")]
    script, *arguments = {
        "model-steps": ["model_steps.py", str(dnnshim)],
        "models-accuracy": ["models.py", "accuracy", f"{run} --"],
        "train-alone": ["train_alone.py", library],
        "overhead": ["step_time.py", "25", *launchers],
    }[part]
    return [sys.executable, str(PROGRAMS / script), *arguments]


def measure(part: str, dnnshim: Path, card: Card, options: list[str]) -> None:
    """A part that fails leaves no result to publish, not even an older one."""
    log = card.folder / f"{part}.log"
    result = card.folder / (f"{part}.md" if part in PRINTED else f"{part}.json")
    result.unlink(missing_ok=True)
    command = (
        program_command(part, dnnshim, card) if part in PRINTED else harness_command(part, dnnshim, card) + options
    )
    # A table shows its launchers, so they name no path. The observers write their files where they run.
    variables = {**os.environ, "PATH": f"{dnnshim.parent}:{os.environ['PATH']}"}
    if variables.get("DNNSHIM_CUDNN"):
        variables["DNNSHIM_CUDNN"] = os.path.abspath(variables["DNNSHIM_CUDNN"])
    with log.open("w", encoding="utf-8") as output, tempfile.TemporaryDirectory() as scratch:
        status = subprocess.run(
            command, stdout=output, stderr=output, cwd=scratch if part in PRINTED else None, env=variables, check=False
        ).returncode
    if status != 0:
        if result.exists():
            result.replace(result.with_suffix(".failed"))
        raise ValueError(f"exit status {status}; see {log}")
    if part in PRINTED:
        rows = [line for line in log.read_text(encoding="utf-8").splitlines(keepends=True) if line.startswith("|")]
        if not rows:
            raise ValueError(f"it printed no table; see {log}")
        result.write_text("".join(rows), encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path, help="for the results; name it after the card, as in build/H100")
    parser.add_argument("--only", action="append", choices=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument(
        "--dnnshim", type=Path, default=ROOT / "build/bin/dnnshim", help="the command, with its library"
    )
    arguments, options = parser.parse_known_args()
    card = Card(arguments.folder.resolve())
    card.folder.mkdir(parents=True, exist_ok=True)
    failures = 0
    for part in arguments.only or PARTS:
        start = time.monotonic()
        try:
            measure(part, arguments.dnnshim.resolve(), card, options)
            outcome = "done"
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            failures += 1
            outcome = f"FAILED: {error}"
        print(f"{part}: {outcome} ({time.monotonic() - start:.0f} s)", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
