#!/usr/bin/env python3
"""Runs clang-tidy on C++ files in batches: tools/tidy.py BUILD_FOLDER FILE...

Most of clang-tidy's time goes into the standard headers, so it is given generated files that each include many sources.
Sources that define the same name go into different batches. A batch can only acquit: a source that fails in one is
checked again alone, so no source has to be written with its neighbours in mind.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BATCH_SIZE = 30
# In formatted code, what a namespace declares starts in the first column.
DECLARED_NAME = re.compile(
    r"^(?:(?:struct|class|enum class|enum) (\w+)"
    r"|(?!namespace|template|using namespace)[\w\[][^(={;\n]*?[ *&](\w+)(?:[(\[{;]| =))",
    re.MULTILINE,
)


@dataclass
class Source:
    path: Path
    flags: list[str]
    names: set[str]
    # A macro would change the sources after it, or come too late for a header.
    defines_macros: bool

    def can_join(self, batch: list["Source"]) -> bool:
        return len(batch) < BATCH_SIZE and all(
            self.area() == other.area()
            and not (self.defines_macros or other.defines_macros)
            and self.names.isdisjoint(other.names)
            for other in batch
        )

    def area(self) -> str:
        return self.path.relative_to(ROOT).parts[0]


def read_source(path: Path, command: str) -> Source:
    text = path.read_text(encoding="utf-8")
    words = shlex.split(command.replace(" -isystem ", " -isystem"))
    return Source(
        path,
        flags=[word for word in words if word.startswith(("-D", "-I", "-isystem", "-std="))],
        names={type_name or name for type_name, name in DECLARED_NAME.findall(text)},
        defines_macros="\n#define " in "\n" + text,
    )


def form_batches(sources: list[Source]) -> list[list[Source]]:
    batches: list[list[Source]] = []
    for source in sources:
        batch = next((batch for batch in batches if source.can_join(batch)), None)
        if batch is None:
            batches.append([source])
        else:
            batch.append(source)
    return sorted(batches, key=len, reverse=True)


def run_clang_tidy(batch: list[Source]) -> str:
    """Returns the complaints, if any."""
    flags = dict.fromkeys(flag for source in batch for flag in source.flags)
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source.path}"\n' for source in batch)
        unit.flush()
        file = unit.name if len(batch) > 1 else str(batch[0].path)
        command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", file, "--", *flags, "-ferror-limit=0"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    return "" if result.returncode == 0 else f"{result.stdout}{result.stderr}clang-tidy failed on {file}\n"


def check(batch: list[Source]) -> str:
    complaints = run_clang_tidy(batch)
    if not complaints or len(batch) == 1:
        return complaints
    blamed = set(re.findall(r"^(.+?):\d+:\d+: error", complaints, re.MULTILINE))
    suspects = [source for source in batch if str(source.path) in blamed]
    if not 0 < len(suspects) < len(batch):
        suspects = batch[: len(batch) // 2]
    return check(suspects) + check([source for source in batch if source not in suspects])


def main() -> int:
    if len(sys.argv) < 3:
        print(__doc__, file=sys.stderr)
        return 2
    entries = json.loads(Path(sys.argv[1], "compile_commands.json").read_text(encoding="utf-8"))
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    paths = [Path(file).resolve() for file in sys.argv[2:]]
    # A build without CUDA has no flags for the files that need it.
    batches = form_batches([read_source(path, commands[path]) for path in paths if path in commands])
    print(f"clang-tidy: {sum(map(len, batches))} of {len(paths)} files are in this build; {len(batches)} batches")
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "1"))) as pool:
        complaints = "".join(pool.map(check, batches))
    print(complaints, end="")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
