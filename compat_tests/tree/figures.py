#!/usr/bin/env python3
"""Usage: figures.py BUILD_DIR. Publishes made-up results to a copy of the docs, and measures on the CPU backend."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DNNSHIM = Path(sys.argv.pop()).resolve() / "bin/dnnshim"
SUITES = ["batch-norm", "softmax", "elementwise", "reduction", "pooling", "local-norm", "convolution"]


def made_up_case(listed, cudnn_us):
    times = {"copy": {"us": 10.0}, "baseline": {"us": cudnn_us}, "candidate": {"us": 20.0}}
    return {"brief": listed.split("  #")[0], "plan": "some", "large": True, "loss": cudnn_us < 20, **times}


def key_paths(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(key_paths(inner, f"{path}.{key}") for key, inner in value.items()))
    return key_paths(value[0], path) if isinstance(value, list) and value else {path}


class Figures(unittest.TestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.root)
        shutil.copy(ROOT / "README.md", self.root)
        for folder in "docs", "tools/speed":
            shutil.copytree(ROOT / folder, self.root / folder)

    def tool(self, name, *arguments):
        command = [sys.executable, f"tools/speed/{name}.py", *arguments]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)

    def pages(self):
        docs = self.root / "docs"
        pages = {str(path.relative_to(docs)): path.read_text() for path in docs.glob("**/*.*")}
        return {"README.md": (self.root / "README.md").read_text(), **pages}

    def make_up(self, card, suites, cudnn_us, **changes):
        (self.root / card).mkdir(exist_ok=True)
        for suite in suites:
            listed = subprocess.check_output([DNNSHIM, "list", "--suite", f"{suite}-bench"], text=True)
            document = {
                "baseline": {"is_shim": False, "is_recording": False},
                "candidate": {"is_shim": True, "gpu": f"NVIDIA {card}"},
                "summary": {"baseline_host_us": 5.0, "candidate_host_us": 4.0},
                "cases": [made_up_case(problem, cudnn_us) for problem in listed.splitlines()],
                **changes,
            }
            (self.root / card / f"{suite}-bench.json").write_text(json.dumps(document))

    def test_each_card_gets_its_columns(self):
        self.make_up("A1", SUITES, 60.0)
        self.make_up("B2", ["softmax"], 10.0)
        (self.root / "B2/footprint.md").write_text("| library | MB |\n|---|--:|\n| /a | 400.0 |\n| /b | 20.0 |\n")
        (self.root / "B2/overhead.md").write_text("| launcher | ms | ratio |\n|---|--:|--:|\n| none | 13.1 | 1.000 |\n")
        ran = self.tool("publish", "A1", "B2")
        self.assertEqual(ran.returncode, 0, ran.stderr)
        self.assertIn("Left as it was: train-alone, for want of train-alone.md", ran.stdout)
        self.assertIn("Loss on the B2, speed-up 0.50, in softmax-bench", ran.stdout)
        pages = self.pages()
        self.assertIn("| softmax | 104 | 3.00 | 2.00 | 0.50 | 2.00 |\n", pages["README.md"])
        self.assertIn("dropout | 48 | 3.00 | 2.00 | - | - |\n", pages["README.md"])
        self.assertIn("| depthwise convolution | 12 |", pages["README.md"])
        self.assertIn("| dense convolution | 48 |", pages["README.md"])
        self.assertIn(
            "| B2: library | MB |\n|---|--:|\n| cuDNN | 400.0 |\n| dnnshim | 20.0 |\n", pages["performance.md"]
        )
        self.assertIn("| B2: launcher | ms |\n|---|--:|\n| none | 13.1 |\n", pages["performance.md"])
        self.assertIn("| some | 10.0 | 60.0 | 20.0 | 10.0 | 10.0 | 20.0 |\n", pages["benchmark-cases.md"])
        self.assertIn(">B2<", pages["speed.svg"])

    def test_a_mark_gets_its_first_table_and_then_keeps_one(self):
        (self.root / "A1").mkdir()
        header = "| model | form | batch | cuDNN, ms | preloaded | change | no cuDNN | change | first | b | c | d | e | f |\n|---|\n"
        for step in "51.0", "52.0":
            row = f"| net | bf16 | 8 | {step} | 50.0 | -2.0% | fails | - | 900 | 800 | fails | 9 | 8 | fails |\n"
            (self.root / "A1/model-steps.md").write_text(header + row)
            self.assertEqual(self.tool("publish", "A1").returncode, 0)
        pages = self.pages()
        self.assertIn("<!-- figures: will-it-help -->\n\n| A1: model | form |", pages["README.md"])
        self.assertIn("--:|\n| net | bf16 | 8 | 52.0 | 50.0 | -2.0% | fails | - |\n\n", pages["README.md"])
        self.assertEqual(pages["README.md"].count("| net |"), 1)
        self.assertIn("| net | bf16 | 900 | 800 | fails | 9 | 8 | fails |\n\n", pages["performance.md"])

    def test_a_run_that_cannot_stand_for_its_card_changes_nothing(self):
        before = self.pages()
        for changes, cause in [
            ({"candidate": {"is_shim": True, "gpu": "NVIDIA B2"}}, "is from NVIDIA B2"),
            ({"baseline": {"is_shim": True}}, "against a live cuDNN"),
            ({"not_timed": ["one"]}, "left problems out"),
            ({"candidate": None}, "is damaged"),
        ]:
            self.make_up("A1", ["softmax"], 60.0, **changes)
            ran = self.tool("publish", "A1")
            self.assertEqual(ran.returncode, 1)
            self.assertIn(cause, ran.stderr)
            self.assertEqual(self.pages(), before)

    def test_every_table_has_one_place(self):
        marks = re.findall(r"^<!-- figures: (.+) -->$", "".join(self.pages().values()), re.MULTILINE)
        program = "import tables; print(*tables.TABLES)"
        names = subprocess.check_output([sys.executable, "-c", program], cwd=self.root / "tools/speed", text=True)
        self.assertCountEqual(marks, names.split())

    def test_a_measurement_has_every_field_of_version_1(self):
        measure = ["measure", "CPU", "--dnnshim", DNNSHIM, "--only", "softmax-bench", "--candidate", "shim-cpu"]
        ran = self.tool(*measure, "--baseline", "shim-cpu", "--filter", "forward type=f32 dims=1x10x1x1")
        self.assertEqual(ran.returncode, 0, ran.stdout)
        result = self.root / "CPU/softmax-bench.json"
        frozen = json.loads((ROOT / "compat_tests/harness/samples/benchmark-v1.json").read_text())
        self.assertLessEqual(key_paths(frozen), key_paths(json.loads(result.read_text())))

        self.assertIn("softmax-bench: FAILED", self.tool(*measure, "--baseline", "nothing").stdout)
        self.assertFalse(result.exists())


unittest.main()
