"""Changes the current folder at random, by every route that the kernel offers.

Usage: mutate.py SEED COUNT. Most attempts fail, and that is ignored.
"""

import contextlib
import ctypes
import mmap
import os
import random
import subprocess
import sys
from collections.abc import Callable

RANDOM = random.Random(int(sys.argv[1]))
NAMES = ["a", "b", "c", "d e", "new\nline", os.fsdecode(b"\xff%41")]
HELD: list[int] = []


def name() -> str:
    return os.path.join(
        *RANDOM.choices(NAMES, [5, 5, 3, 1, 1, 1], k=RANDOM.choice([1, 1, 2, 2, 3]))
    )


def data() -> bytes:
    return RANDOM.randbytes(RANDOM.choice([0, 1, 10, 5000]))


def mode() -> int:
    return RANDOM.choice([0o000, 0o200, 0o300, 0o444, 0o555, 0o600, 0o644, 0o700, 0o755, 0o755])


def write(flags: int, path: str = "") -> None:
    HELD.append(os.open(path or name(), os.O_NONBLOCK | flags, 0o644))
    os.write(HELD[-1], data())


def held() -> int:
    return RANDOM.choice(HELD)


def through_memory() -> None:
    with mmap.mmap(held(), 1) as memory:
        memory[0] = RANDOM.randrange(256)


def exchange() -> None:
    ctypes.CDLL(None).renameat2(-100, os.fsencode(name()), -100, os.fsencode(name()), 2)


def nameless() -> None:
    write(os.O_TMPFILE | os.O_RDWR, ".")
    ctypes.CDLL(None).linkat(-100, b"/proc/self/fd/%d" % HELD[-1], -100, os.fsencode(name()), 0x400)


def git(*words: str) -> None:
    subprocess.run(["git", *words], capture_output=True, check=False, timeout=20)


def commit() -> None:
    git("add", "--", name())
    git("commit", "--allow-empty", "-m", "change", *RANDOM.choice([[], ["--amend"]]))


def forget() -> None:
    git("reflog", "expire", "--expire=now", "--all")
    git("gc", "--prune=now")


ACTIONS: list[tuple[int, Callable[[], object]]] = [
    (8, lambda: write(os.O_CREAT | os.O_RDWR | os.O_TRUNC)),
    (4, lambda: write(os.O_WRONLY | os.O_APPEND)),
    (3, lambda: write(os.O_RDONLY)),
    (2, lambda: write(os.O_RDONLY | os.O_TRUNC)),
    (3, lambda: write(os.O_RDWR, f"/proc/self/fd/{held()}")),
    (3, lambda: os.write(held(), data())),
    (2, through_memory),
    (2, lambda: os.truncate(name(), RANDOM.randrange(9000))),
    (1, lambda: os.ftruncate(held(), RANDOM.randrange(9000))),
    (5, lambda: os.unlink(name())),
    (8, lambda: os.mkdir(name())),
    (3, lambda: os.rmdir(name())),
    (10, lambda: os.rename(name(), name())),
    (4, exchange),
    (5, lambda: os.link(name(), name(), follow_symlinks=False)),
    (3, lambda: os.symlink(name(), name())),
    (1, lambda: os.mkfifo(name())),
    (2, nameless),
    (4, lambda: os.chmod(name(), mode())),
    (2, lambda: os.fchmod(held(), mode())),
    (1, commit),
    (1, lambda: git("branch", "-f", RANDOM.choice(NAMES[:3]))),
]

for action in RANDOM.choices(
    [it for _, it in ACTIONS], [it for it, _ in ACTIONS], k=int(sys.argv[2])
):
    with contextlib.suppress(OSError, ValueError, IndexError):
        action()
if RANDOM.random() < 0.3:
    forget()
