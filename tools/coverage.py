#!/usr/bin/env python3
"""Writes docs/coverage.md from the API table and its exceptions. With --check, fails if the page is out of date."""

import difflib
import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/coverage.md"
EXCEPTIONS = ROOT / "src/api/exceptions.txt"

MEANINGS = {
    "ours": "dnnshim answers every call that cuDNN is known to accept",
    "partly ours": "the same, but for the exception named, which is forwarded",
    "forwarded": "needs the real cuDNN",
    "refused": "no header declares it, so its arguments are unknown and it cannot be forwarded",
}
HEADERS = ["cudnn_ops.h", "cudnn_graph.h", "cudnn_cnn.h", "cudnn_adv.h", "cudnn_subquadratic_ops.h", "cudnn_gnn_ops.h"]
NO_HEADER = "no header"

INTRODUCTION = """\
# Coverage

Which of cuDNN's functions dnnshim computes, and which it [forwards](preloading.md#forwarding) to the real cuDNN. Without a real cuDNN, or with
`DNNSHIM_FORWARD=off`, whatever would be forwarded returns NOT_SUPPORTED.

Our functions also forward some calls that cuDNN refuses, such as those with an unknown enumerator, in case a later release takes
them. So they do with a few mistakes that cuDNN lets pass, which `compat_tests/arguments/differences.txt` lists.

<!-- tools/coverage.py writes this page from src/api/table.def and src/api/exceptions.txt. -->
"""

GRAPHS = """\
## Graphs

Every descriptor of the graph API is ours. A graph with any of these has no engine of ours: the heuristics list only the real
cuDNN's, or without one nothing, and `cudnnGetLastErrorString` gives the cause.

| area | stays forwarded |
|---|---|
| mixture-of-experts | `MOE_GROUPED_MATMUL` and its gradient; reductions over groups of rows |
| block scaling | `BLOCK_SCALE_QUANTIZE` and `BLOCK_SCALE_DEQUANTIZE`; scales by block in attention; types of less than a byte other than booleans |
| attention | block masks; `SDPA_BWD`; RoPE; band matrices (`EXPAND_BAND_MATRIX`, `CONTRACT_BAND_MATRIX`) |
| normalisation | `BN_FINALIZE_STATISTICS`; `BN_BWD_WEIGHTS`; norms over several GPUs |
| other operations | signals; custom reductions; resampling that interpolates, or has fractional windows; irregularly strided matmul; a pointwise gradient from y |
| shapes | overridden shapes; an empty tensor; an output that overlaps itself |
| a later cuDNN | its operations, attributes and enumerators |

With a real cuDNN, a graph with dropout or a pooling index is always forwarded, since both passes must agree on it. So is one
that has no handle.
"""


@dataclass
class Function:
    name: str
    section: str
    header: str
    route: str
    exception: str


def read_exceptions() -> dict[str, str]:
    exceptions: dict[str, list[str]] = {}
    for line in EXCEPTIONS.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            names, exception = line.split(" | ")
            for name in names.split():
                exceptions.setdefault(name, []).append(exception)
    return {name: "; ".join(parts) for name, parts in exceptions.items()}


def route_of(implementation: str) -> str:
    """compat_tests/library/unimplemented_test.cpp holds the built library to the same rule."""
    if implementation.startswith("refuse_undeclared"):
        return "refused"
    return "forwarded" if "kForwarded" in implementation or implementation.startswith("forward::") else "ours"


def read_functions() -> list[Function]:
    declarations = {header: (ROOT / "include" / header).read_text(encoding="utf-8") for header in HEADERS}
    exceptions = read_exceptions()
    functions = []
    for block in (ROOT / "src/api/table.def").read_text(encoding="utf-8").split("\n\n"):
        section = re.sub(r" \(.*", "", block.splitlines()[0].removeprefix("// "))
        for name, implementation in re.findall(r"^DNNSHIM_FUNCTION\((\w+),\s*\d+,\s*([^,\n]*)", block, re.MULTILINE):
            header = next((header for header, text in declarations.items() if f" {name}(" in text), NO_HEADER)
            route = route_of(implementation)
            exception = exceptions.pop(name, "") if route == "ours" else ""
            functions.append(Function(name, section, header, "partly ours" if exception else route, exception))
    if exceptions:
        sys.exit(f"{EXCEPTIONS} names functions that are not ours: {', '.join(exceptions)}")
    return functions


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in [heads, *rows]]
    lines.insert(1, "|---" * len(heads) + "|")
    return "\n".join(lines) + "\n"


def summary(functions: list[Function]) -> str:
    counts = Counter((function.header, function.route) for function in functions)
    headers = [*HEADERS, NO_HEADER]
    rows = [[route, meaning, *(str(counts[header, route]) for header in headers)] for route, meaning in MEANINGS.items()]
    return table(["route", "meaning", *(f"`{header}`" for header in HEADERS), NO_HEADER], rows)


def page(functions: list[Function]) -> str:
    groups: dict[tuple[str, str, str], list[str]] = {}
    for function in functions:
        groups.setdefault((function.route, function.section, function.exception), []).append(f"`{function.name}`")
    parts = [INTRODUCTION, summary(functions)]
    for route in ["partly ours", "ours", "forwarded", "refused"]:
        rows = [
            [section, ", ".join(names), exception]
            for (group_route, section, exception), names in groups.items()
            if group_route == route
        ]
        columns = 3 if route == "partly ours" else 2
        heads = ["area", "functions", "exception"][:columns]
        parts += [f"## {route.capitalize()}\n", table(heads, [row[:columns] for row in rows])]
        if route == "partly ours":
            parts.append(GRAPHS)
    return "\n".join(parts)


def main() -> int:
    if sys.argv[1:] not in ([], ["--check"]):
        print(__doc__, file=sys.stderr)
        return 2
    text = page(read_functions())
    if not sys.argv[1:]:
        PAGE.write_text(text, encoding="utf-8")
        return 0
    stale = PAGE.read_text(encoding="utf-8")
    if stale == text:
        return 0
    sys.stdout.writelines(difflib.unified_diff(stale.splitlines(True), text.splitlines(True), n=0))
    print(f"{PAGE} is out of date: run tools/coverage.py")
    return 1


if __name__ == "__main__":
    sys.exit(main())
