"""The pytest plugin of client_tests.py: draws the tests, and writes a line of JSON for each."""

import json
import os
import random
import sys
import sysconfig
from collections import defaultdict
from itertools import chain, zip_longest
from pathlib import Path
from unittest import mock

import pytest

SEED = 1


def pytest_addoption(parser):
    parser.addoption("--draw", type=int)
    parser.addoption("--outcomes")
    parser.addoption("--client", choices=["frontend", "jax"])
    parser.addoption("--site", help="the folder whose nvidia/cudnn the frontend opens")


def pytest_load_initial_conftests(early_config):
    options = early_config.known_args_namespace
    if options.client == "jax":
        from jax._src import test_util

        # Under CUDA 13 the tests would skip themselves.
        test_util.is_cuda_version_at_least = lambda *_: False
    elif options.site:
        with mock.patch.object(sysconfig, "get_path", return_value=options.site):
            import cudnn  # noqa: F401


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Each test function in turn gives a case, or else the fuzzers would fill the draw."""
    by_function = defaultdict(list)
    for item in items:
        by_function[item.path, item.originalname].append(item)
    for (_, name), cases in by_function.items():
        random.Random(f"{SEED} {name}").shuffle(cases)
    items[:] = [item for item in chain(*zip_longest(*by_function.values())) if item][: config.option.draw]


def pytest_runtest_setup(item):
    """Some tests draw their sizes from Python's shared generator."""
    random.seed(item.nodeid)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.when == "call" or not report.passed:
        maps = Path("/proc/self/maps").read_text().splitlines()
        line = {
            "test": item.nodeid,
            "outcome": report.outcome,
            "seconds": round(report.duration, 2),
            "message": report.longreprtext[-1500:],
            "mapped": sorted({line.split()[-1] for line in maps if "libcudnn" in line}),
        }
        with open(item.config.option.outcomes, "a") as file:
            file.write(json.dumps(line) + "\n")
    return report


@pytest.hookimpl(trylast=True)
def pytest_runtest_call():
    """A fault on the GPU must fail the test that made it."""
    if torch := sys.modules.get("torch"):
        torch.cuda.synchronize()


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown():
    """A fault on the GPU would fail all later tests of this process. pytest-xdist starts another."""
    if torch := sys.modules.get("torch"):
        try:
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
        except RuntimeError:
            os._exit(1)
