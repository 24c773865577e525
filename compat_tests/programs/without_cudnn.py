"""Trains today's models in bf16 on dnnshim alone, with no framework setting changed, and holds each layer's error to
real cuDNN's. RNNs and CTC run in other types too, and again under `dnnshim run --forward off`. Needs a GPU, PyTorch,
timm, JAX, Flax and CuPy.

Usage: without_cudnn.py LIBRARY [CASE...]    for example: without_cudnn.py build/lib/libcudnn.so.9 vit_base 'rnn_*'
"""

import fnmatch
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from train_alone import in_place_of_cudnn

HERE = Path(__file__).resolve().parent
MOST_ERROR_RATIO = 1.5
MOST_LOSS_GAP = 0.05
MOST_SEQUENCE_ERROR = 0.03
MOST_SEQUENCE_SECONDS = 120
ERROR_WHERE_CUDNN_IS_NAN = 0.1
MODELS = ["resnet50_nhwc", "resnet50", "convnext_tiny", "efficientnet_b0", "vae_decoder", "unet_3d"]
TRANSFORMERS = ["vit_base", "gpt", "diffusion_unet", "whisper_encoder"]
JAX_SHARES_THE_GPU = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


class Case(NamedTuple):
    command: list[str]
    variables: dict[str, str] | None = None
    reference: list[str] | None = None  # the command for cuDNN, if it is another
    served: tuple[str, ...] = ()  # patterns of calls that dnnshim must have served
    is_sequence: bool = False
    most_step_gap: float = math.inf  # of each loss, where MOST_LOSS_GAP is of the first


def rnn_calls(*keys):
    """A framework has other ways to compute an RNN, and may choose them for one type or layout."""
    return tuple(f"rnn_{call} .*{key}" for call in ("forward", "backward_data", "backward_weights") for key in keys)


def speech_case(*modes):
    """On cuDNN it trains with no capture and no waiter. The two libraries' dropout masks differ."""
    dropout = ["dropout"] if "dropout" in modes else []
    served = rnn_calls(r"dropout=0\.\d" if dropout else "") + ("ctc_loss .*api=host", "ctc_loss .*api=device")
    return Case(["speech_torch.py", *modes], None, ["speech_torch.py", *dropout], served, True, 0.2 if dropout else 0.03)


def cases_in(folder):
    torch_cases = {model: (model, "eager") for model in MODELS + TRANSFORMERS}
    torch_cases |= {f"resnet50_{mode}": ("resnet50_nhwc", mode) for mode in ("compile", "benchmark", "capture")}
    every_form = rnn_calls("type=f32", "type=f16", "type=bf16", "math=fma", "order=packed")
    attends = (".*attention_forward", ".*attention_backward")
    models = {
        name: Case(["layers_torch.py", folder, *arguments], served=attends if name in TRANSFORMERS else ())
        for name, arguments in torch_cases.items()
    }
    return models | {
        "attention_torch": Case(["attention_torch.py"]),
        "attention_jax": Case(["attention_jax.py"], JAX_SHARES_THE_GPU),
        "flax": Case(["layers_jax.py"], JAX_SHARES_THE_GPU),
        "flax_untuned": Case(["layers_jax.py"], JAX_SHARES_THE_GPU | {"XLA_FLAGS": "--xla_gpu_autotune_level=0"}),
        "rnn_jax": Case(["rnn_jax.py"], JAX_SHARES_THE_GPU, served=rnn_calls("order=batch_major"), is_sequence=True),
        "rnn_lstm": Case(["rnn_torch.py", "LSTM"], served=every_form, is_sequence=True),
        "rnn_gru": Case(["rnn_torch.py", "GRU"], served=every_form, is_sequence=True),
        "rnn_speech": speech_case(),
        "rnn_speech_dropout": speech_case("dropout"),
        "rnn_speech_capture": speech_case("capture"),
        "rnn_speech_dropout_capture": speech_case("dropout", "capture"),
        "rnn_speech_waiter": speech_case("waiter"),
    }


def run(case, variables, launcher=()):
    command = [*launcher, sys.executable, *case.command]
    environment = os.environ | (case.variables or {}) | variables
    seconds = MOST_SEQUENCE_SECONDS if case.is_sequence else None
    try:
        done = subprocess.run(command, cwd=HERE, env=environment, capture_output=True, text=True, check=False, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise RuntimeError(f"it was stopped after {seconds} s") from None
    if done.returncode != 0:
        raise RuntimeError(f"it ended with {done.returncode}: {done.stderr[-2000:].rstrip()}")
    return json.loads(done.stdout.splitlines()[-1])


def finite(reference):
    return reference if math.isfinite(reference) else ERROR_WHERE_CUDNN_IS_NAN


def ratios_of(ours, theirs):
    """Each layer's worst. A NaN is the worst of all."""
    return {
        layer: max(
            math.inf if math.isnan(error) else error / max(reference, sys.float_info.min)
            for error, reference in zip(ours["errors"][layer], map(finite, references), strict=True)
        )
        for layer, references in theirs["errors"].items()
    }


def brief(numbers):
    return " ".join(f"{number:.3g}" for number in numbers)


def faults_of(case, ours, theirs, trace):
    for layer, ratio in ratios_of(ours, theirs).items():
        errors, references = ours["errors"][layer], theirs["errors"][layer]
        if ratio > MOST_ERROR_RATIO:
            yield f"{ratio:.2f} times cuDNN's error in {layer}: {brief(errors)} against {brief(references)}"
        elif case.is_sequence and max(errors) > MOST_SEQUENCE_ERROR:
            yield f"both libraries are wrong in {layer}: {brief(errors)} and {brief(references)}"
    pairs = zip(ours["losses"], theirs["losses"], strict=True)
    if not all(abs(a - b) <= min(MOST_LOSS_GAP * theirs["losses"][0], case.most_step_gap * b) for a, b in pairs):
        yield f"its losses are {brief(ours['losses'])}, and cuDNN's {brief(theirs['losses'])}"
    calls = trace.read_text() if trace.exists() else ""
    if "by=dnnshim" not in calls:
        yield "it never called dnnshim"
    elif missing := [call for call in case.served if not re.search(f"^{call}.*by=dnnshim", calls, re.MULTILINE)]:
        yield f"dnnshim served no call like {missing}"
    if "by=cudnn" in calls:
        yield "a call was forwarded"


def check_way(name, case, theirs, library, variables, launcher, trace):
    ours = run(case, variables, launcher)
    faults = list(faults_of(case, ours, theirs, trace))
    mapped = {line.split()[-1] for line in ours["maps"].splitlines() if "libcudnn" in line}
    if library not in mapped or (len(mapped) > 1 and not launcher):
        faults.append(f"it mapped {sorted(mapped)}")
    if name == "resnet50":
        planted = run(case._replace(command=[*case.command[:-1], "planted"]), variables)
        if max(ratios_of(planted, theirs).values()) <= MOST_ERROR_RATIO:
            faults.append("a zeroed filter gradient passed")
    summary = f"{len(ours['errors'])} layers, at most {max(ratios_of(ours, theirs).values()):.2f} times cuDNN's error"
    if ours["losses"]:
        summary += f"; last loss {ours['losses'][-1]:.4g} against {theirs['losses'][-1]:.4g}"
    return faults, summary


def check(name, case, library, folder, alone):
    """A title, the faults and a summary for each way of loading dnnshim."""
    try:
        theirs = run(case._replace(command=case.reference or case.command), {})
    except RuntimeError as error:
        return [(f"{name} on cuDNN", [str(error)], "")]
    trace = Path(folder) / f"{name}.trace"
    ways = {name: (alone | {"DNNSHIM_TRACE": str(trace)}, [], trace)}
    if case.is_sequence:
        trace = trace.with_suffix(".preloaded")
        dnnshim = Path(library).parents[1] / "bin/dnnshim"
        ways[f"{name}, preloaded"] = {}, [dnnshim, "run", "--forward", "off", "--trace", trace, "--"], trace
    outcomes = []
    for title, way in ways.items():
        try:
            outcomes.append((title, *check_way(name, case, theirs, library, *way)))
        except (RuntimeError, OSError) as error:
            outcomes.append((title, [str(error)], ""))
    return outcomes


def main(library, patterns, folder):
    alone = in_place_of_cudnn(library, folder)
    cases = cases_in(folder)
    if unknown := [pattern for pattern in patterns if not fnmatch.filter(cases, pattern)]:
        sys.exit(f"There is no case {', '.join(unknown)}")
    names = [name for name in cases if any(fnmatch.fnmatch(name, pattern) for pattern in patterns or ["*"])]
    has_failed = False
    with ThreadPoolExecutor(max(os.cpu_count() // 2, 1)) as pool:
        for done in as_completed(pool.submit(check, name, cases[name], library, folder, alone) for name in names):
            for title, faults, summary in done.result():
                print(f"{title}: {'FAILED' if faults else 'passed'}; {summary}", *faults, sep="\n  ", flush=True)
                has_failed |= bool(faults)
    return has_failed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(os.path.realpath(sys.argv[1]), sys.argv[2:], scratch))
