#!/usr/bin/env python3
"""Fails on a link in the docs whose file or heading is gone, and on a page that the README does not list."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


faults = []
unlisted = set(ROOT.glob("docs/*.md"))
for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = (page.parent / path).resolve() if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            faults.append(f"{page.relative_to(ROOT)}: there is no {path}#{anchor}")
        if page.parent == ROOT:
            unlisted.discard(target)
faults += [f"README.md does not list {page.name}" for page in unlisted]
print("\n".join(faults) or "Every link leads somewhere")
sys.exit(bool(faults))
