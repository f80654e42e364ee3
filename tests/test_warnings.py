"""That a warning from our own code does fail a test."""

import subprocess
import sys
import warnings

import pytest

from tests.mocks.processes import ROOT

WARN = "import warnings; warnings.warn('old', DeprecationWarning)"


def as_module(name, file):
    return f"exec(compile({WARN!r}, {str(file)!r}, 'exec'), {{'__name__': {name!r}}})"


OURS, THEIRS = as_module("router_mcp.state", ROOT / "router_mcp/state.py"), as_module("datasets", "datasets.py")


def test_in_this_process():
    with pytest.raises(DeprecationWarning):
        exec(OURS)
    with warnings.catch_warnings(record=True):
        exec(THEIRS)


def test_in_a_subprocess(warnings_report):
    subprocess.run([sys.executable, "-c", f"{THEIRS}; {OURS}"], check=True)
    reported = warnings_report.read_text()
    warnings_report.write_text("")
    assert reported == f"{ROOT / 'router_mcp/state.py'}:1: DeprecationWarning: old\n"
