"""Seeded mutation fuzzing: any input gets an answer or an `InputError`, and soon.

Tests try a few hundred cases of a `Target` with `check`. `benchmarks/fuzz.py` tries many more.
"""

import random
import re
import signal
import traceback
from collections.abc import Callable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rgkeras.errors import InputError

SECONDS_A_CASE = 20

_NUMBER = re.compile(rb"-?\d[\d.]*(?:[eE][+-]?\d+)?")
_ODD_NUMBERS = b"0 -1 1 2 3 8 -32 0.5 999 65536 2147483648 1e-30 1e30 1e308 1e999 nan -inf".split()
_ODD_BYTES = [b"\0", b"\xff", b"\xff\xff\xff\x7f", b"\x7f\xc0\0\0", b"\x7f\x7f\xff\xff", b"\n"]


@dataclass(frozen=True)
class Target:
    """A parser, and good inputs to spoil.

    Attributes:
        words: What the format gives a meaning to. They are spliced in.
        keeps_places: Overwrite, and never insert, as suits a format of fixed offsets.
    """

    parse: Callable[[bytes], object]
    examples: Sequence[bytes]
    words: Sequence[bytes] = ()
    keeps_places: bool = False

    def case(self, number):
        """The same input for the same number, on any machine."""
        draw = random.Random(number)
        content = draw.choice(self.examples)
        for _ in range(draw.choice([1, 1, 2, 3, 8])):
            start, end, new = self._edit(content, draw)
            if self.keeps_places and new:
                start = max(end - len(new), 0) if end > start else start
                end = start + len(new)
            content = content[:start] + new + content[end:]
        return content

    def _edit(self, content, draw):
        """The start and the end of a part, and what replaces it."""
        # Half of the edits favour the beginning, where headers are.
        at = int(len(content) * draw.random() ** draw.choice([1, 4]))
        match draw.choices(["number", "word", "byte", "copy", "drop", "cut"], [6, 6, 4, 2, 1, 1]):
            case ["number"] if found := _NUMBER.search(content, at):
                odd = draw.choice(_ODD_NUMBERS)
                return *found.span(), odd.rjust(len(found[0]) * self.keeps_places)
            case ["word"]:
                return at, at, draw.choice([*self.words, *_ODD_BYTES])
            case ["copy"]:
                other = draw.choice(self.examples)
                return at, at, other[draw.randrange(len(other)) :][: draw.randint(1, 80)]
            case ["drop"]:
                return at, at + draw.randint(1, 16), b""
            case ["cut"]:
                return at, len(content), b""
        return at, at + 1, draw.randbytes(1)

    def outcome(self, number):
        """`answered` or `refused`; else the exception that a user would have seen."""
        try:
            with _deadline():
                self.parse(self.case(number))
        except InputError:
            return "refused"
        except (Exception, Hang) as error:
            return error
        return "answered"


class Hang(BaseException):
    """Not an `Exception`, so that no parser can take it for damage."""


@contextmanager
def _deadline():
    def give_up(*_):
        raise Hang(f"no answer in {SECONDS_A_CASE} s")

    earlier = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(SECONDS_A_CASE)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, earlier)


def check(target, cases):
    outcomes = [target.outcome(number) for number in range(cases)]
    for number, outcome in enumerate(outcomes):
        if isinstance(outcome, BaseException):
            raise AssertionError(f"Case {number}:\n{''.join(traceback.format_exception(outcome))}")
    assert "answered" in outcomes, "No case got past the first checks."
