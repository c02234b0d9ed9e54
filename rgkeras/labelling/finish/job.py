"""Running the commands that the page shows, so that a button and a terminal cannot disagree."""

import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rgkeras.console import PROGRESS_LINE, PROGRESS_VARIABLE

type Command = list[str]  # The words after `rgkeras`.

_LINES_KEPT = 8


class Job:
    """Commands, one after another and each in its own process, until one fails."""

    def __init__(self, commands: Sequence[Command], folder: Path) -> None:
        self.commands, self._folder = commands, folder
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._step, self._share = commands[0][0], None  # type: str, float | None
        self._process: subprocess.Popen[str] | None = None
        self._outcome, self._lock = "running", threading.Lock()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def status(self) -> dict[str, Any]:
        """`outcome` is running, done, failed or stopped. `share` is of the step, if it says."""
        outcome = "running" if self.is_running else self._outcome
        return {
            "outcome": outcome,
            "step": self._step,
            "share": self._share,
            "lines": [*self._lines],
        }

    def stop(self) -> None:
        with self._lock:
            if self._outcome == "running":
                self._outcome = "stopped"
            if self._process:
                self._process.kill()  # Whatever a command writes, it writes atomically.
        self._thread.join()

    def _run(self) -> None:
        try:
            has_succeeded = all(map(self._succeeds, self.commands))
        except OSError as error:
            self._lines.append(str(error))
            has_succeeded = False
        with self._lock:
            if self._outcome == "running":
                self._outcome = "done" if has_succeeded else "failed"

    def _succeeds(self, command: Command) -> bool:
        with self._lock:
            if self._outcome != "running":
                return False
            self._step, self._share = command[0], None
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "rgkeras", *command],
                cwd=self._folder,
                env=os.environ | {PROGRESS_VARIABLE: "1", "PYTHONIOENCODING": "utf-8"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        with process:
            for line in map(str.rstrip, process.stdout or ()):
                if told := PROGRESS_LINE.fullmatch(line):
                    percent = int(told["percent"])
                    is_over = percent == 100
                    self._step = command[0] if is_over else f"{command[0]}: {told['task'].lower()}"
                    self._share = None if is_over else percent / 100
                elif line:
                    self._lines.append(line)
        return process.returncode == 0
