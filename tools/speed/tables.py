"""The docs' tables of figures, by the names that mark them there. A table's first row is its header."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import groups
from groups import Group, laid_out, large, layers, named, shaped, typed
from results import (
    RANDOM_LAYERS,
    WHOLE_SUITES,
    Card,
    Case,
    mean_over_copy,
    mean_speed_up,
)

Table = list[list[str]]
T = TypeVar("T")

# Summaries of the cases in a row. Each gives a ratio, but for the count of losses.
MEASURES: dict[str, Callable[[list[Case]], float]] = {
    "over the copy": mean_over_copy,
    "time over a plain copy's": mean_over_copy,
    "worst": lambda cases: max(case.over_copy for case in cases),
    "speed-up": mean_speed_up,
    "least": lambda cases: min(case.speed_up for case in cases),
    "losses": lambda cases: sum(case.is_loss for case in cases),
}


def from_each(cards: list[Card], read: Callable[[Card], T]) -> dict[str, T]:
    """Leaves out a card on which that was not measured, and raises FileNotFoundError if none is left."""
    found = {}
    for card in cards:
        try:
            found[card.name] = read(card)
        except FileNotFoundError:
            if card is cards[-1] and not found:
                raise
    return found


def figure(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.2f}"


def titles(card: str, columns: list[str]) -> list[str]:
    return [f"{card}: {columns[0]}", *columns[1:]]


def summary(header: list[str], rows: list[tuple[list[str], Group]], measures: list[str], cards: list[Card]) -> Table:
    measured = [from_each(cards, group) for _, group in rows]
    names = [card.name for card in cards if any(card.name in row for row in measured)]
    table = [[*header, "cases", *(title for name in names for title in titles(name, measures))]]
    for (labels, _), cases in zip(rows, measured):
        counts = {len(group) for group in cases.values()}
        if len(counts) > 1 or 0 in counts:
            raise ValueError(f"the row '{labels[0]}' has no cases, or not the same on each card")
        cells = [
            figure(MEASURES[measure](cases[name])) if name in cases else "-" for name in names for measure in measures
        ]
        table.append([*labels, str(counts.pop()), *cells])
    return table


def headline(cards: list[Card]) -> Table:
    rows = [
        (["batch norm"], large(groups.BATCH_NORM)),
        (["softmax"], large(groups.SOFTMAX)),
        (["tensor arithmetic, reductions, activations, pooling, LRN, dropout"], groups.ALL_OTHER_OPERATIONS),
        (["depthwise convolution"], layers("depthwise")),
        (["first-layer and grouped convolution"], layers("first", "grouped")),
        (["dense convolution"], layers("dense")),
    ]
    return summary([""], rows, ["speed-up", "time over a plain copy's"], cards)


def batch_norm(cards: list[Card]) -> Table:
    rows = [
        ([name, layout], laid_out(named(large(groups.BATCH_NORM), name), layout))
        for name in ("inference", "training", "backward")
        for layout in ("NCHW", "NHWC")
    ]
    return summary(["pass", "layout"], rows, ["over the copy", "speed-up", "losses"], cards)


def softmax(cards: list[Card]) -> Table:
    rows = [
        (["large"], large(groups.SOFTMAX)),
        (["8x128256 and 1x151936"], shaped(groups.SOFTMAX, "8x128256x1x1", "1x151936x1x1")),
        (["one row of 16,777,216"], shaped(groups.SOFTMAX, "1x16777216x1x1")),
        (["**all**"], groups.SOFTMAX),
    ]
    return summary(["shapes"], rows, ["over the copy", "worst", "speed-up", "least", "losses"], cards)


def softmax_host_time(cards: list[Card]) -> Table:
    medians = from_each(cards, lambda card: card.document("softmax-bench")["summary"])
    rows = [[name, figure(us["baseline_host_us"]), figure(us["candidate_host_us"])] for name, us in medians.items()]
    return [["host time of a call, us", "cuDNN", "dnnshim"], *rows]


def other_operations(cards: list[Card]) -> Table:
    rows = [
        ([name], group) for name, group in {**groups.OTHER_OPERATIONS, "**all**": groups.ALL_OTHER_OPERATIONS}.items()
    ]
    return summary([""], rows, ["over the copy", "worst", "speed-up", "losses"], cards)


def convolution(cards: list[Card]) -> Table:
    rows = [
        (["dense, f32 NCHW"], laid_out(layers("dense"), "NCHW")),
        (["dense, f16 NHWC"], laid_out(layers("dense"), "NHWC")),
        (["32 groups of 8"], layers("grouped")),
        (["first layer"], layers("first")),
        (["**those four**"], layers("dense", "grouped", "first")),
        (["depthwise, f32 NCHW"], laid_out(layers("depthwise"), "NCHW")),
        (["depthwise, f16 NHWC"], laid_out(layers("depthwise"), "NHWC")),
    ]
    return summary(["layers"], rows, ["speed-up", "least", "losses", "over the copy"], cards)


def by_form(group: Group) -> list[tuple[list[str], Group]]:
    return [
        (["bf16 NHWC"], laid_out(typed(group, "bf16"), "NHWC")),
        (["bf16 NCHW"], laid_out(typed(group, "bf16"), "NCHW")),
        (["TF32 NCHW"], typed(group, "f32")),
    ]


def todays_layers(cards: list[Card]) -> Table:
    suite = groups.suite("convolution-layers-bench")
    rows = [
        *by_form(layers("dense", of=suite)),
        (["patch embedding"], layers("first", of=suite)),
        (["depthwise"], layers("depthwise", of=suite)),
    ]
    return summary(["layers"], rows, ["speed-up", "least", "losses"], cards)


def random_layers(cards: list[Card]) -> Table:
    return summary(["layers"], by_form(groups.suite(RANDOM_LAYERS)), ["speed-up", "least", "losses"], cards)


def convolution_modes(cards: list[Card]) -> Table:
    suite = groups.suite("convolution-modes-bench")
    rows = [
        (["true f32, id 1"], typed(suite, "f32")),
        (["f64, id 1"], typed(suite, "f64")),
        (["f16 filter gradient, id 0"], groups.named(typed(suite, "f16"), "filter")),
        (["f16 with a bias and ReLU"], groups.named(suite, "bias_activation")),
    ]
    return summary(["calls"], rows, ["speed-up", "least", "losses"], cards)


def whole_suites(cards: list[Card]) -> Table:
    rows = [([f"`{name}`"], groups.suite(name)) for name in WHOLE_SUITES]
    return summary(["suite"], rows, ["over the copy", "worst", "speed-up", "least", "losses"], cards)


def every_case(group: Group, cards: list[Card]) -> Table:
    measured = from_each(cards, group)
    if len({tuple(case.text for case in cases) for cases in measured.values()}) > 1:
        raise ValueError("the cards ran different cases")
    table = [["problem", "plan", *(title for name in measured for title in titles(name, ["copy", "cuDNN", "dnnshim"]))]]
    for same in zip(*measured.values()):
        text = same[0].text.replace(" api=legacy", "").replace(" engine=fastest", "").replace(" math=tensor", "")
        times = [f"{us:.1f}" for case in same for us in (case.copy_us, case.cudnn_us, case.our_us)]
        table.append([f"`{text}`", same[0].plan, *times])
    return table


def softmax_accuracy(cards: list[Card]) -> Table:
    name, worst = next(
        iter(from_each(cards, lambda card: card.document("softmax-accuracy")["summary"]["accuracy"]).items())
    )
    types = ["f16", "bf16", "f32", "f64"]
    sides = {"cuDNN": "baseline", "dnnshim": "candidate"}
    return [
        [name, *types],
        *([library, *(f"{worst[kind][side]:.2f}" for kind in types)] for library, side in sides.items()),
        ["problems", *(str(worst[kind]["problems"]) for kind in types)],
        ["more than one epsilon above cuDNN", *(str(worst[kind]["candidate_above"]) for kind in types)],
    ]


def printed(part: str, cards: list[Card]) -> Table:
    """A program's own table, from the first card that has it."""
    name, table = next(iter(from_each(cards, lambda card: card.printed_table(part)).items()))
    return [titles(name, table[0]), *table[1:]]


def will_it_help(cards: list[Card]) -> Table:
    return [row[:-6] for row in printed("model-steps", cards)]


def within_steps(cards: list[Card]) -> Table:
    return [row[:2] + row[-6:] for row in printed("model-steps", cards)]


def overhead(cards: list[Card]) -> Table:
    """Without the ratios of the processes' means, which one slow round can move by more than the preload costs."""
    return [row[:-1] for row in printed("overhead", cards)]


def footprint(cards: list[Card]) -> Table:
    header, baseline, ours = printed("footprint", cards)
    return [header, ["cuDNN", *baseline[1:]], ["dnnshim", *ours[1:]]]


TABLES: dict[str, Callable[[list[Card]], Table]] = {
    "will-it-help": will_it_help,
    "within-steps": within_steps,
    "headline": headline,
    "batch-norm": batch_norm,
    "softmax": softmax,
    "softmax-host-time": softmax_host_time,
    "other-operations": other_operations,
    "convolution": convolution,
    "todays-layers": todays_layers,
    "random-layers": random_layers,
    "convolution-modes": convolution_modes,
    "whole-suites": whole_suites,
    "batch-norm-cases": partial(every_case, groups.BATCH_NORM),
    "softmax-cases": partial(every_case, groups.SOFTMAX),
    "other-cases": partial(every_case, groups.ALL_OTHER_OPERATIONS),
    "convolution-cases": partial(every_case, groups.CONVOLUTION),
    "softmax-accuracy": softmax_accuracy,
    "footprint": footprint,
    "overhead": overhead,
    **{part: partial(printed, part) for part in ("models-accuracy", "train-alone")},
}
