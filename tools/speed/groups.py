"""Which benchmark cases make up each row of the docs' tables."""

from collections.abc import Callable

from results import Card, Case

Group = Callable[[Card], list[Case]]


def suite(name: str) -> Group:
    return lambda card: card.cases(name)


def where(group: Group, holds: Callable[[Case], bool]) -> Group:
    return lambda card: [case for case in group(card) if holds(case)]


def joined(*groups: Group) -> Group:
    return lambda card: [case for group in groups for case in group(card)]


def large(group: Group) -> Group:
    return where(group, lambda case: case.is_large)


def named(group: Group, word: str) -> Group:
    return where(group, lambda case: word in case.operation)


def shaped(group: Group, *dims: str) -> Group:
    return where(group, lambda case: case.key("dims") in dims)


def laid_out(group: Group, layout: str) -> Group:
    return where(group, lambda case: case.key("layout", "nchw") == layout.lower())


def typed(group: Group, name: str) -> Group:
    return where(group, lambda case: case.key("type", "f32") == name)


def layer_of(case: Case) -> str:
    channels, groups = case.key("dims").split("x")[1], case.key("groups", "1")
    if groups != "1":
        return "depthwise" if groups == channels else "grouped"
    return "first" if channels == "3" else "dense"


def layers(*kinds: str, of: Group | None = None) -> Group:
    return where(of or CONVOLUTION, lambda case: layer_of(case) in kinds)


BATCH_NORM = suite("batch-norm-bench")
SOFTMAX = suite("softmax-bench")
CONVOLUTION = suite("convolution-bench")
ELEMENTWISE = suite("elementwise-bench")
POOLING = suite("pooling-bench")
OTHER_OPERATIONS = {
    "tensor arithmetic and transforms": named(ELEMENTWISE, "_tensor"),
    "activations": named(ELEMENTWISE, "activation"),
    "dropout": named(ELEMENTWISE, "dropout"),
    "reductions": suite("reduction-bench"),
    "pooling": joined(shaped(POOLING, "64x64x112x112"), shaped(named(POOLING, "forward"), "256x2048x7x7")),
    "LRN": where(
        shaped(named(suite("local-norm-bench"), "forward"), "128x96x55x55"), lambda case: not case.key("inplace")
    ),
}
ALL_OTHER_OPERATIONS = joined(*OTHER_OPERATIONS.values())
