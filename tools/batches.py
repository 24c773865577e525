#!/usr/bin/env python3
"""Groups C++ files that can be compiled as one: tools/batches.py FILE...

Most of the time to compile or lint a small file goes into the standard headers, and a batch reads them once. Files that
declare the same name go into different batches, so none has to be written with its neighbours in mind.
Prints a batch to a line, with tabs between its files.
"""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BATCH_SIZE = 30
# In formatted code, what a namespace declares starts in the first column.
DECLARED_NAME = re.compile(
    r"^(?:(?:struct|class|enum class|enum|namespace(?= \w+ =)) (\w+)"
    r"|(?!namespace|template|using namespace)[\w\[][^(={;\n]*?[ *&](\w+)(?:[(\[{;]| =))",
    re.MULTILINE,
)


def with_headers(text: str) -> str:
    """Adds the text of the headers that it includes from the tests. Only those have using-directives."""
    headers = (ROOT / "compat_tests" / name for name in re.findall(r'^#include "(.+)"', text, re.MULTILINE))
    return text + "".join(with_headers(header.read_text(encoding="utf-8")) for header in headers if header.is_file())


@dataclass
class Source:
    path: Path
    # With "::" after each part, so that an enclosing namespace is a prefix.
    namespace: str
    names: set[str]
    used_namespaces: set[str]
    # A macro would change the sources after it, or come too late for a header.
    defines_macros: bool

    @staticmethod
    def read(path: Path) -> "Source":
        text = path.read_text(encoding="utf-8")
        namespaces = set(re.findall(r"^namespace ([\w:]+) \{", text, re.MULTILINE))
        return Source(
            path,
            namespace=f"{namespaces.pop()}::" if len(namespaces) == 1 else "",
            names={type_name or name for type_name, name in DECLARED_NAME.findall(text)},
            used_namespaces=set(re.findall(r"^using namespace ([\w:]+);", with_headers(text), re.MULTILINE)),
            defines_macros="\n#define " in "\n" + text,
        )

    def clashes_with(self, other: "Source") -> bool:
        if self.defines_macros or other.defines_macros:
            return True
        share_scope = self.namespace.startswith(other.namespace) or other.namespace.startswith(self.namespace)
        return share_scope and (self.used_namespaces != other.used_namespaces or bool(self.names & other.names))


def form_batches(paths: Iterable[Path]) -> list[list[Path]]:
    batches: list[list[Source]] = []
    for source in map(Source.read, paths):
        for batch in batches:
            if len(batch) < BATCH_SIZE and not any(map(source.clashes_with, batch)):
                batch.append(source)
                break
        else:
            batches.append([source])
    return [[source.path for source in batch] for batch in batches]


if __name__ == "__main__":
    for files in form_batches(map(Path, sys.argv[1:])):
        print(*files, sep="\t")
