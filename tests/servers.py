import re
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def running(*arguments):
    """An rgkeras command that serves on a free loopback port. Yields its process and its link."""
    command = [sys.executable, "-m", "rgkeras", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (link := re.search(r"http://127\.0\.0\.1:\S+", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield process, link[0]
        finally:
            process.kill()
