"""Run a model's program inside bubblewrap."""

import marshal
import platform
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from evo_mas.errors import InputError, Paused
from evo_mas.tasks.metrics.seccomp import MACHINES, one_process_filter

_HOW_TO_GET = (
    "The code metric runs programs only inside a bubblewrap sandbox, on x86-64 or Arm64 Linux. "
    "Install it with `apt install bubblewrap` or `conda install -c conda-forge bubblewrap`."
)
_PATIENCE = 4  # a program that sleeps, or waits for a busy core, gets this many times its CPU limit
_TOO_SLOW = "The program ran out of time."


@dataclass(frozen=True)
class SandboxLimits:
    seconds: int = 15  # of CPU
    memory: int = 1 << 30
    output: int = 1 << 20  # printed, and in any one file
    scratch: int = 16 << 20


def check_sandbox() -> None:
    try:
        fault = run_tests({"tests": "pass"}, "", SandboxLimits())
    except Paused as error:
        fault = str(error)
    if fault:
        raise InputError(
            f"{fault} The code metric needs bubblewrap 0.7 or later and unprivileged user namespaces, "
            "which containers and AppArmor often forbid. Allow them, or use a virtual machine."
        )


def run_tests(steps: dict[str, str], entry_point: str, limits: SandboxLimits) -> str | None:
    """Run the sources in order, the tests last. Returns what went wrong, or None for a pass. Blocks."""
    bwrap = _bubblewrap()
    token = secrets.token_hex().encode()
    job = marshal.dumps((token, steps, entry_point, (limits.seconds, limits.memory, limits.output)))
    system_calls = one_process_filter(platform.machine())
    # Files, not pipes: the limit on file size then caps the output.
    with (
        _scratch() as verdict,
        _scratch() as printed,
        _scratch(system_calls) as bpf,
    ):
        try:
            status = subprocess.run(
                [bwrap, *_isolation(limits), "--seccomp", str(bpf.fileno()), *_harness()],
                input=job,
                stdout=verdict,
                stderr=printed,
                pass_fds=[bpf.fileno()],
                env={},
                timeout=limits.seconds * _PATIENCE,
                start_new_session=True,  # so that Ctrl-C is never scored as the program's failure
            ).returncode
        except subprocess.TimeoutExpired:
            return _TOO_SLOW
        started, said = _opening(verdict)[:1], _opening(verdict)[1:]
        if not started:
            raise Paused(f"The sandbox did not start: {_opening(printed).decode(errors='replace').strip()}")
    if said == token:
        return None
    if status in (128 + signal.SIGXCPU, 128 + signal.SIGKILL):
        return _TOO_SLOW
    return said.decode(errors="replace") or "The program exited before the tests finished."


def _bubblewrap() -> str:
    found = shutil.which("bwrap")
    if not found or sys.platform != "linux" or platform.machine() not in MACHINES:
        raise InputError(_HOW_TO_GET)
    return found


def _isolation(limits: SandboxLimits) -> list[str]:
    """No network, users, processes or files from outside, but for Python and the system's libraries."""
    python_libraries = Path(sys.base_prefix, sys.platlibdir)
    shared = dict.fromkeys(("/usr/lib", "/usr/lib64", "/lib", "/lib64", str(python_libraries), _python()))
    return [
        *("--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL"),
        *("--die-with-parent", "--new-session", "--hostname", "sandbox"),
        *("--size", str(limits.scratch), "--tmpfs", "/tmp", "--chdir", "/tmp"),
        *(word for path in shared for word in ("--ro-bind-try", path, path)),
        *("--dev", "/dev", "--remount-ro", "/dev", "--remount-ro", "/"),
        # The same order of sets on every run; and without /proc, the loader cannot resolve $ORIGIN.
        *("--setenv", "PYTHONHASHSEED", "0", "--setenv", "LD_LIBRARY_PATH", str(python_libraries)),
    ]


def _python() -> str:
    return str(Path(getattr(sys, "_base_executable", sys.executable)).resolve())


def _harness() -> list[str]:
    source = Path(__file__).with_name("harness.py").read_text(encoding="utf-8")
    return [_python(), "-S", "-B", "-P", "-X", "utf8", "-c", source]


def _scratch(content: bytes = b"") -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file


def _opening(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(2000)
