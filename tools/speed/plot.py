#!/usr/bin/env python3
"""Draws docs/speed.svg from the speed-up columns of the README's table. With --check, fails if it is out of date."""

import html
import math
import re
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PICTURE = ROOT / "docs" / "speed.svg"
WIDTH, LEFT, RIGHT, TOP, BAR, GAP, LINE = 760, 270, 60, 44, 18, 16, 15
COLOURS = ["#0072b2", "#e69f00", "#009e73"]


def read_table() -> tuple[list[str], dict[str, list[str]]]:
    """The cards, and each row's speed-ups on them."""
    section = (ROOT / "README.md").read_text(encoding="utf-8").split("## Speed\n")[1]
    table = section[section.index("\n|") :].split("\n\n")[0].strip()
    header, _, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table.splitlines())
    columns = [index for index, title in enumerate(header) if "speed-up" in title]
    return [header[index].split(":")[0] for index in columns], {row[0]: [row[i] for i in columns] for row in rows}


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" dy=".35em">{html.escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def draw(cards: list[str], rows: dict[str, list[str]]) -> str:
    values = {cell: float(cell) for cells in rows.values() for cell in cells if re.fullmatch(r"[\d.]+", cell)}
    scale = (WIDTH - LEFT - RIGHT) / math.ceil(max(values.values()))
    pitch = max(len(cards), 2) * BAR + GAP
    bottom = TOP + len(rows) * pitch
    parts = [box(0, 0, WIDTH, bottom + 28, "white"), text(LEFT - 10, 18, "Speed-up over cuDNN", "end")]
    for index, card in enumerate(cards):
        parts += [box(LEFT + 90 * index, 12, 12, 12, COLOURS[index]), text(LEFT + 90 * index + 18, 18, card)]
    for row, (name, cells) in enumerate(rows.items()):
        top = TOP + row * pitch
        lines = textwrap.wrap(name, 38)
        for index, line in enumerate(lines):
            parts.append(text(LEFT - 10, top + len(cards) * BAR / 2 + (index - (len(lines) - 1) / 2) * LINE, line, "end"))
        for index, cell in enumerate(cells):
            if cell in values:
                length, y = values[cell] * scale, top + index * BAR
                parts += [box(LEFT, y, length, BAR - 2, COLOURS[index]), text(LEFT + length + 6, y + BAR / 2, cell)]
    parts += [box(LEFT + scale, TOP - 8, 1, bottom - TOP + 4, "#222"), text(LEFT + scale, bottom + 8, "cuDNN", "middle")]
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}"'
    return "\n".join([f'{opening} font-family="sans-serif" font-size="13">', *parts, "</svg>\n"])


def main() -> int:
    picture = draw(*read_table())
    if sys.argv[1:] != ["--check"]:
        PICTURE.write_text(picture, encoding="utf-8")
    elif PICTURE.read_text(encoding="utf-8") != picture:
        print("docs/speed.svg is out of date: run tools/speed/plot.py")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
