"""Trains two models on dnnshim alone, with no NVIDIA cuDNN in the process, and holds the loss to real cuDNN's.

Usage: train_alone.py LIBRARY    for example: train_alone.py build/lib/libcudnn.so.9
"""

import json
import os
import subprocess
import sys
import tempfile

from models import Trainer

CASES = [("resnet18", "f32 nchw"), ("mobilenet_v2", "mixed nhwc")]
STEPS = 50
BATCH = 32
LOSS_SCALE = 256
LEARNING_RATE = 0.004

# A share of the first loss. Training amplifies rounding, so two runs on cuDNN with other algorithms part too.
MOST_GAP = 0.03


def train(model, form, benchmark):
    import torch

    torch.backends.cudnn.benchmark = benchmark == "benchmark"
    trainer = Trainer(model, form, BATCH)
    trainer.optimiser.param_groups[0]["lr"] = LEARNING_RATE / LOSS_SCALE
    losses = []
    for _ in range(STEPS):
        losses.append(trainer.differentiate(LOSS_SCALE).item())
        trainer.optimiser.step()
    with open("/proc/self/maps") as maps:
        mapped = sorted({line.split()[-1] for line in maps if "libcudnn" in line})
    print(json.dumps({"losses": losses, "mapped": mapped}))


def start(case, benchmark, **variables):
    environment = {**os.environ, "TORCH_CUDNN_V8_API_DISABLED": "1", **variables}
    return subprocess.Popen([sys.executable, __file__, *case, benchmark], env=environment, stdout=subprocess.PIPE)


def gap(run, reference):
    return max(abs(a - b) for a, b in zip(run["losses"], reference["losses"])) / reference["losses"][0]


def in_place_of_cudnn(library, folder):
    """PyTorch also opens its wheel's cuDNN by path, from the first folder on Python's path that has one."""
    os.makedirs(f"{folder}/nvidia/cudnn/lib")
    os.symlink(library, f"{folder}/nvidia/cudnn/lib/libcudnn.so.9")
    path = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
    return {"LD_PRELOAD": library, "PYTHONPATH": path, "DNNSHIM_FORWARD": "off"}


def main(library, folder):
    alone = in_place_of_cudnn(library, folder)
    processes = [
        [start(case, "plain"), start(case, "plain", TORCH_CUDNN_V8_API_DISABLED="0")]
        + [start(case, benchmark, **alone) for benchmark in ("plain", "benchmark")]
        for case in CASES
    ]
    passed = True
    print("| model | run | first loss | last loss | largest gap | NVIDIA cuDNN files mapped |\n|---|---|--:|--:|--:|--:|")
    for case, group in zip(CASES, processes):
        runs = [json.loads(process.communicate()[0]) for process in group]
        for name, run in zip(["cuDNN", "cuDNN, graph API", "dnnshim", "dnnshim, benchmark"], runs):
            losses, others = run["losses"], set(run["mapped"]) - {library}
            cells = f"{losses[0]:.4f} | {losses[-1]:.4f} | {gap(run, runs[0]):.2%} | {len(others)}"
            print(f"| {', '.join(case)} | {name} | {cells} |")
            if name.startswith("dnnshim"):
                follows = all(loss < float("inf") for loss in losses) and gap(run, runs[0]) <= MOST_GAP
                passed = passed and follows and losses[-1] < 0.9 * losses[0] and run["mapped"] == [library]
    print("PASS" if passed else "FAIL")
    return 0 if passed else 1


if __name__ == "__main__":
    if len(sys.argv) > 2:
        sys.exit(train(*sys.argv[1:]))
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(os.path.realpath(sys.argv[1]), scratch))
