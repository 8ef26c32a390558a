"""One line for a command that runs out of memory under `ulimit -v` or `ulimit -d`.

Native libraries abort, or write thousands of lines, where no `except` can reach. So the command
runs in a child process, and its errors are held back until it is known how it ended.
"""

import os
import re
import signal
import sys
import tempfile

OUT_OF_MEMORY = re.compile(
    r"MemoryError|bad.alloc|(cannot|failed to|unable to) allocate|memory allocation|out of memory",
    re.IGNORECASE,
)
# These have other causes too, but hardly under a cap. A thread needs memory for its stack.
_SYMPTOMS = re.compile(
    rf"{OUT_OF_MEMORY.pattern}|(failed to|cannot) map|Polars binary is missing|ResourceExhausted"
    r"|(start new|spawn( worker)?) thread|thread creation|pthread_create|temporarily unavailable"
    r"|SystemError: .* without (setting an )?exception",
    re.IGNORECASE,
)
# Training cannot load its libraries in less, and SciPy's BLAS would retry for ever on the way.
LEAST_TO_TRAIN = {"-v": 1500 << 20, "-d": 450 << 20}


def watch_if_capped(is_training: bool) -> None:
    """With a cap, this returns only in the child."""
    if sys.platform != "linux":
        return
    import resource

    caps = {
        flag: size
        for flag, limit in (("-v", resource.RLIMIT_AS), ("-d", resource.RLIMIT_DATA))
        if (size := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY
    }
    if not caps:
        return
    limits = " and ".join(f"{size >> 20:,} MB (ulimit {flag})" for flag, size in caps.items())
    complaint = f"Error: out of memory under the limit of {limits}; raise it"
    if is_training and any(size < LEAST_TO_TRAIN[flag] for flag, size in caps.items()):
        sys.exit(complaint)
    with tempfile.TemporaryFile("w+", errors="replace") as held:
        if not (child := os.fork()):
            os.dup2(held.fileno(), sys.stderr.fileno())
            # Rust can hang while it builds a backtrace with no memory.
            os.environ["RUST_BACKTRACE"] = "0"
            return
        # Ctrl-C reaches the child by itself.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for number in signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, lambda number, _: os.kill(child, number))
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        held.seek(0)
        has_crashed = -code in (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS)
        if has_crashed or (code > 0 and any(map(_SYMPTOMS.search, held))):
            sys.exit(complaint)
        held.seek(0)
        sys.stderr.writelines(held)
    sys.exit(code if code >= 0 else 128 - code)
