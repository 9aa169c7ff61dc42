"""Print this Python's own path, or say in one sentence why the pins have no wheels for it.

Any Python must get as far as that sentence, so the syntax is that of Python 2 as well.
"""

import os
import platform
import re
import sys
import sysconfig

OLDEST, NEWEST = (3, 11), (3, 14)
# The oldest glibc or macOS for each system and processor.
SYSTEMS = {("Linux", "x86_64"): (2, 28), ("Linux", "aarch64"): (2, 28), ("Darwin", "arm64"): (15,)}

system, machine = platform.system(), platform.machine()
base, release = ("macOS", platform.mac_ver()[0]) if system == "Darwin" else platform.libc_ver()
kind = platform.python_implementation()
if sysconfig.get_config_var("Py_GIL_DISABLED"):
    kind = "free-threaded " + kind
if sys.maxsize < 2**32:
    kind = "32-bit " + kind

if kind != "CPython" or not OLDEST <= sys.version_info[:2] <= NEWEST:
    span = " to ".join(".".join(map(str, version)) for version in (OLDEST, NEWEST))
    found = kind + " " + ".".join(map(str, sys.version_info[:2]))
    advice = ": name another, as in `make book PYTHON=python3.13`."
    sys.exit("marrowbook needs CPython " + span + ", and this is " + found + advice)
if (
    (system, machine) not in SYSTEMS
    or base not in ("glibc", "macOS")
    or tuple(map(int, re.findall(r"\d+", release))) < SYSTEMS[system, machine]
):
    sys.exit(
        "marrowbook needs Linux on x86-64 or Arm with glibc 2.28 or later (on Windows, WSL), or "
        "macOS 15 or later on Apple silicon, and this Python runs on "
        + " ".join(filter(None, [system, machine, base, release]))
        + "."
    )
print(os.path.realpath(sys._base_executable))
