"""Reads a folder that measure.py filled."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

WHOLE_SUITES = [
    "batch-norm-bench-models",
    "batch-norm-bench-other",
    "softmax-bench-other",
    "elementwise-bench-other",
    "reduction-bench-other",
    "pooling-bench",
    "local-norm-bench",
    "spatial-transformer-bench",
    "convolution-dense-bench",
    "convolution-depthwise-bench",
    "convolution-narrow-bench",
    "convolution-wins",
    "convolution-bench-other",
]
RANDOM_LAYERS = "random-layers"
BENCHMARKS = [
    "batch-norm-bench",
    "softmax-bench",
    "elementwise-bench",
    "reduction-bench",
    "convolution-bench",
    "convolution-layers-bench",
    "convolution-modes-bench",
    *WHOLE_SUITES,
]


@dataclass
class Case:
    text: str
    plan: str
    is_large: bool
    is_loss: bool
    copy_us: float
    cudnn_us: float
    our_us: float

    @property
    def operation(self) -> str:
        return self.text.split()[0]

    def key(self, name: str, otherwise: str = "") -> str:
        return dict(word.split("=", 1) for word in self.text.split()[1:]).get(name, otherwise)

    @property
    def over_copy(self) -> float:
        return self.our_us / self.copy_us

    @property
    def speed_up(self) -> float:
        return self.cudnn_us / self.our_us


def mean_over_copy(cases: Iterable[Case]) -> float:
    return geometric_mean(case.over_copy for case in cases)


def mean_speed_up(cases: Iterable[Case]) -> float:
    return geometric_mean(case.speed_up for case in cases)


@dataclass
class Card:
    """A result that is missing raises FileNotFoundError, and one that must not be published ValueError."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    def document(self, part: str) -> dict[str, Any]:
        path = self.folder / f"{part}.json"
        try:
            document: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
            baseline, ours = document["baseline"], document["candidate"]
            is_against_cudnn = ours["is_shim"] and not (baseline["is_shim"] or baseline["is_recording"])
            gpu = ours["gpu"]
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is damaged: {error}") from error
        if not is_against_cudnn:
            raise ValueError(f"{path} does not set dnnshim against a live cuDNN")
        if self.name not in gpu:
            raise ValueError(f"{path} is from {gpu or 'the CPU'}, but its folder is named {self.name}")
        if document.get("not_timed") or document.get("interrupted"):
            raise ValueError(f"{path} is from a run that left problems out")
        return document

    def cases(self, suite: str) -> list[Case]:
        return [
            Case(
                row["brief"],
                row["plan"],
                row["large"],
                row["loss"],
                *(row[side]["us"] for side in ("copy", "baseline", "candidate")),
            )
            for row in self.document(suite)["cases"]
        ]

    def cudnn_path(self) -> str:
        return str(self.document("softmax-bench")["baseline"]["path"])

    def printed_table(self, part: str) -> list[list[str]]:
        lines = (self.folder / f"{part}.md").read_text(encoding="utf-8").splitlines()
        return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if not line.startswith("|-")]
