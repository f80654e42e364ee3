"""Runs the research commands without paying for the import of torch each time, which is most of what they cost.

One process imports the libraries, and nothing of ours. Each command then runs in a fork of it, as `python -m` would.
"""

import json
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

ROOT = Path(__file__).parent.parent
DEADLINE = 900
# The libraries read these when they are imported, so commands that differ in them can't share a process.
_READ_AT_IMPORT = ("HF_", "OMP_", "PYTHON", "TRANSFORMERS_")


class Launcher:
    def __init__(self):
        self._parents, self._lock = {}, threading.Lock()

    def run(self, module, arguments, env):
        """Like `subprocess.run` in the repository, with the output captured as text."""
        key = frozenset(item for item in env.items() if item[0].startswith(_READ_AT_IMPORT))
        with self._lock, tempfile.TemporaryDirectory() as folder:
            if key not in self._parents:
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
                self._parents[key] = subprocess.Popen([sys.executable, "-m", __name__], cwd=ROOT, env=env, **pipes)
            parent, outputs = self._parents[key], [f"{folder}/stdout", f"{folder}/stderr"]
            print(json.dumps([module, arguments, env, outputs]), file=parent.stdin, flush=True)
            status = int(parent.stdout.readline())
            stdout, stderr = (Path(output).read_text(encoding="utf-8") for output in outputs)
        return subprocess.CompletedProcess([module, *arguments], status, stdout, stderr)

    def close(self):
        for parent in self._parents.values():
            parent.kill()
            parent.communicate()


def _run(module, arguments, env, outputs):
    for descriptor, output in enumerate(outputs, start=1):
        os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def _serve():
    import gc

    gc.disable()
    import matplotlib.figure  # noqa: F401
    from peft import PeftModel  # noqa: F401
    from transformers import AutoTokenizer, BertModel, LlamaForCausalLM, MPNetModel  # noqa: F401
    from trl import SFTTrainer  # noqa: F401

    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        command = multiprocessing.get_context("fork").Process(target=_run, args=json.loads(line))
        command.start()
        command.join(DEADLINE)
        command.kill()
        command.join()
        print(command.exitcode, flush=True)


if __name__ == "__main__":
    _serve()
