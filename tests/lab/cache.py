# SPDX-License-Identifier: GPL-2.0-only
"""The lab's cache: outside the source tree, and shared by every checkout."""

import contextlib
import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any, Callable, Iterator

TREE = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("LTTNG_KVM_CACHE") or Path.home() / ".cache/lttng-kvm").resolve()
JOBS = f"-j{len(os.sched_getaffinity(0))}"


class LabError(Exception):
    """The lab could not do what was asked. The message says why."""


def omitted() -> list[str]:
    """The parts of a host that LAB_OMIT says not to build or install."""
    return os.environ.get("LAB_OMIT", "").split(",")


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress(what: str) -> Iterator[None]:
    """Announce a long step, and show that it is still going."""
    began = time.monotonic()
    over = threading.Event()

    def tick() -> None:
        while not over.wait(20):
            say(f"{what}: {time.monotonic() - began:.0f} s so far")

    say(f"{what} ...")
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        over.set()
    say(f"{what}: done in {time.monotonic() - began:.0f} s")


def call(*command: object, **options: Any) -> str:
    """Run a command on this machine and return all that it printed."""
    words = [str(word) for word in command]
    # A calling make's variables and job server are not meant for the makes that we start.
    env = {name: value for name, value in os.environ.items()
           if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    env.update(PATH=f"{env['PATH']}:/usr/sbin:/sbin", LC_ALL="C")
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, env=env, **options)
    except FileNotFoundError as error:
        raise LabError(f"{error.filename} is missing: run `make deps`") from None
    output: str = done.stdout.decode(errors="replace")
    if done.returncode:
        raise LabError(f"`{shlex.join(words)[:600]}` failed:\n{output[-12000:]}")
    return output


def digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:10]


@contextlib.contextmanager
def locked(name: str) -> Iterator[Path]:
    """Yield a path in the cache that no other process is using."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f".{name}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with progress(f"waiting for another process to finish {name}"):
                fcntl.flock(lock, fcntl.LOCK_EX)
        yield CACHE / name


def entry(name: str, inputs: object, make: Callable[[Path], object]) -> Path:
    """Return the directory that make() filled for these inputs, making it if need be.

    The stamp is written last, so that an interrupted entry is made again from nothing.
    """
    with locked(f"{name}-{digest(inputs)}") as path:
        stamp = path / ".complete"
        if not stamp.exists():
            if path.exists():
                shutil.rmtree(path)
            path.mkdir()
            with progress(f"making {path}"):
                make(path)
            stamp.touch()
    return path
