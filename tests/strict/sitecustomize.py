"""Python imports this in every process that a test starts. It reports the warnings of our own code to the test.

They are written down and not raised, since a server might catch the error and go on. PYTHONWARNINGS can't do this job:
it names single modules, and not packages.
"""

import os
import warnings

_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_PACKAGES = ("router_mcp", "data", "training", "evaluation", "export", "bench", "examples")
_FOLDERS = tuple(os.path.join(_ROOT, package, "") for package in _PACKAGES)
_show = warnings.showwarning


def _report(message, category, filename, lineno, file=None, line=None):
    # A ResourceWarning names whatever code was running when the garbage was collected.
    if filename.startswith(_FOLDERS) and not issubclass(category, ResourceWarning):
        with open(_REPORT, "a", encoding="utf-8", errors="replace") as report:
            report.write(f"{filename}:{lineno}: {category.__name__}: {message}\n")
    _show(message, category, filename, lineno, file, line)


if _REPORT := os.environ.get("ROUTER_MCP_TEST_WARNINGS"):
    for _category in (DeprecationWarning, PendingDeprecationWarning):
        warnings.filterwarnings("default", category=_category, module=rf"({'|'.join(_PACKAGES)})(\.|$)")
    warnings.showwarning = _report
