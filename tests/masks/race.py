"""Opens a path that another thread keeps changing, and prints each text that it gets."""

import contextlib
import ctypes
import os
import sys
import threading

libc = ctypes.CDLL(None)
OPENAT2, HERE = 437, -100
secret = sys.argv[1].encode()
held = os.open(secret, os.O_PATH)
path = ctypes.create_string_buffer(64)
how = (ctypes.c_uint64 * 3)()
decoys = [b"/dev/null", b"/proc/version", b"/etc/passwd", b"/no/such", b"/proc/self/ns/net", b"."]
seen, done = set(), False


def swap() -> None:
    while not done:
        for decoy in decoys:
            for text, flags in (
                (decoy, os.O_PATH),
                (secret, 0),
                (decoy, 0),
                (b"/dev/fd/%d" % held, 0),
            ):
                how[0] = flags
                ctypes.memmove(path, text + b"\0", len(text) + 1)


sys.setswitchinterval(1e-5)
threading.Thread(target=swap).start()
for turn in range(1500):
    fd = libc.open(path, 0) if turn % 3 else libc.syscall(OPENAT2, HERE, path, how, 24)
    if fd >= 0:
        with contextlib.suppress(OSError):
            seen.add(os.read(fd, 200))
        os.close(fd)
done = True
with open(f"/dev/fd/{held}", "rb") as again:
    seen.add(again.read())
print(seen)
