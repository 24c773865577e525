#!/usr/bin/env python3
"""Fails where a kernel counts bits with <bit> at run time. nvcc drops the host built-ins behind those functions without
a warning, so that std::countr_zero gives 32. The emulator cannot show that."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COUNTS_BITS = re.compile(
    r"std::(count[lr]_\w+|popcount|bit_(width|ceil|floor)|has_single_bit)\b"
    r"|\b(ceil_log2|power_of_two|FastDivisor|FastDivmod|ThreadGroups)\((?!\))"
)

faults = [
    f"{path.relative_to(ROOT)}: {line.strip()}"
    for path in sorted(ROOT.glob("src/**/*.cuh"))
    for definition in re.split(r"^};?$", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    if "__device__" in definition or "__global__" in definition
    for line in definition.splitlines()
    if COUNTS_BITS.search(line) and not re.search(r"constexpr [\w:]+ k[A-Z]\w* =", line)
]
sys.exit("\n".join(faults) or None)
