"""Runs a client's own tests on cuDNN, and on dnnshim with no cuDNN. Each that passes on cuDNN must pass on dnnshim, where
a skip is a failure. Needs a GPU, pytest-xdist, pytest-timeout, and PyTorch with nvidia-cudnn-frontend, or JAX.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from train_alone import in_place_of_cudnn

HERE = Path(__file__).resolve().parent


class Group(NamedTuple):
    client: str
    files: str
    drawn: int
    least_passed: int


GROUPS = {
    "operations": Group(
        "frontend",
        "apply_rope batchnorm conv_bias conv_fprop conv_fuzzer conv_genstats conv_reduction instancenorm kernel_cache "
        "layernorm matmul_bias_relu matmul_fuzzer rmsnorm silu_and_mul slice wgrads",
        640,
        500,
    ),
    "attention": Group("frontend", "flexible_sdpa mhas mhas_v2 sdpa_chunked_prefill sdpa_thd sdpa_with_caching", 460, 300),
    "jax": Group("jax", "fused_attention_stablehlo", 200, 10),
}

# These cannot pass on an engine that differs from cuDNN's as the manual says.
GAPS = {
    "test_matmul_bias_relu.py::test_matmul_bias[": "asserts that the engine compiles at run time",
    "test_conv_bias.py::test_conv_relu_execution_plan_creation": "builds plans only on engines with a knob",
    "test_conv_bias.py::test_conv_int8": "compares tensors of two shapes, unless PyTorch's int8 convolution is refused",
}


def start(group, options, outcomes, variables, *arguments):
    names = [f"{name}_test.py" if group.client == "jax" else f"test_{name}.py" for name in group.files.split()]
    environment = os.environ | variables | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [environment.get("PYTHONPATH"), str(HERE)]))
    command = [sys.executable, "-m", "pytest", "-q", "-p", "client_plugin", "-p", "no:cacheprovider"]
    command += [f"-n{options.jobs}", "--maxschedchunk=2", "--max-worker-restart=50", "--timeout=90", "--timeout-method=thread"]
    command += [f"--client={group.client}", f"--draw={group.drawn}", f"--outcomes={outcomes}", *arguments, *names]
    outcomes.write_text("")
    with outcomes.with_suffix(".log").open("w") as log:
        return subprocess.Popen(command, cwd=options.tests, env=environment, stdout=log, stderr=log)


def read(path):
    return {line["test"]: line for line in map(json.loads, path.read_text().splitlines())}


def main(options, folder):
    group, library = GROUPS[options.group], str(options.library.resolve())
    options.results.mkdir(parents=True, exist_ok=True)
    theirs, ours = (options.results.resolve() / f"{options.group}-{side}.jsonl" for side in ("cudnn", "dnnshim"))
    trace = Path(folder) / "trace"
    alone = in_place_of_cudnn(library, folder) | {"DNNSHIM_TRACE": str(trace)}
    processes = [start(group, options, ours, alone, f"--site={folder}")]
    if not options.reuse:
        processes.append(start(group, options, theirs, {}))
    for process in processes:
        process.wait()

    wanted = [test for test, line in read(theirs).items() if line["outcome"] == "passed"]
    lines, counts = read(ours), Counter()
    for test in wanted:
        line = lines.get(test, {"outcome": "crashed", "mapped": [library]})
        outcome = line["outcome"] if line["mapped"] == [library] else f"mapped {line['mapped']}"
        gap = next((why for start, why in GAPS.items() if test.startswith(start)), None)
        counts["in a gap" if gap and outcome == "failed" else outcome] += 1
        if outcome != "passed":
            print(f"{test}: {outcome}" + (f"; it {gap}" if gap else ""))
    served = sum(path.read_text().count("by=dnnshim") for path in Path(folder).glob("trace*"))
    print(f"{len(wanted)} of {len(read(theirs))} pass on cuDNN. Of those, on dnnshim: {dict(counts)}, in {served} calls")
    return counts["passed"] < max(len(wanted) - counts["in a gap"], group.least_passed) or served == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("tests", type=Path, help="the frontend's test/python, or JAX's tests")
    parser.add_argument("results", type=Path, help="a folder for each side's outcomes and log")
    parser.add_argument("--reuse", action="store_true", help="take cuDNN's outcomes from that folder")
    parser.add_argument("--jobs", type=int, default=max(os.cpu_count() // 2, 1), help="processes of each side")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(parser.parse_args(), scratch))
