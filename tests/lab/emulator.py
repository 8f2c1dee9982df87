# SPDX-License-Identifier: GPL-2.0-only
"""A running emulator, and the lab's end of the protocol that inside/agent.c describes."""

import os
import select
import socket
import subprocess
import time

from . import bochs, qemu
from .cache import LabError
from .machine import Machine

EMULATORS = {"bochs": bochs, "qemu": qemu}
EXCHANGE_BYTES = 63 * 32 << 20
BOOT_TIMEOUT_S = 900
REPLY_TIMEOUT_S = 300


class HostDied(LabError):
    """The host crashed or stopped answering."""


class Emulator:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._socket: socket.socket | None = None
        self._log = machine.folder / "emulator.log"
        with machine.exchange_disk.open("wb") as disk:
            disk.truncate(EXCHANGE_BYTES)
        machine.console.write_bytes(b"")
        with socket.create_server(("127.0.0.1", 0)) as listener, self._log.open("w") as log:
            command = EMULATORS[machine.target.emulator].command(machine, listener.getsockname()[1])
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command], cwd=machine.folder,
                env={**os.environ, "TMPDIR": str(machine.folder)},
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            if not self._readable(listener, BOOT_TIMEOUT_S):
                raise self._died("did not start")
            self._socket = listener.accept()[0]
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._reply(BOOT_TIMEOUT_S)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        if self._socket:
            self._socket.close()

    def console(self) -> str:
        return self.machine.console.read_bytes().decode(errors="replace").replace("\r", "")

    def start(self, command: str, stdin: bytes) -> tuple[int, int]:
        """Start a job. Return its number and its process id."""
        with self.machine.exchange_disk.open("r+b") as disk:
            length = disk.write(command.encode())
            disk.write(stdin)
        self._send(f"S {length} {len(stdin)}")
        job, pid = self._reply(REPLY_TIMEOUT_S)
        return job, pid

    def collect(self, job: int, timeout: float) -> tuple[int | None, bytes, bytes]:
        """Wait for a job. Return its status, None if it is still running, and its output."""
        assert self._socket
        self._send(f"W {job}" if timeout else f"P {job}")
        if timeout and not self._readable(self._socket, timeout):
            self._send("")
        status, stdout, stderr = self._reply(REPLY_TIMEOUT_S)
        with self.machine.exchange_disk.open("rb") as disk:
            return None if status < 0 else status, disk.read(stdout), disk.read(stderr)

    def _died(self, how: str) -> HostDied:
        self.kill()
        return HostDied(f"the host {how}. The end of its console:\n{self.console()[-8000:]}\n"
                        f"The emulator said:\n{self._log.read_text(errors='replace')[-2000:]}")

    def _readable(self, source: socket.socket, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        try:
            while self.alive:
                if select.select([source], [], [], 0.2)[0]:
                    return True
                if time.monotonic() > deadline:
                    return False
        except BaseException:  # Interrupted: the next reply would answer the wrong request.
            self.kill()
            raise
        raise self._died("died")

    def _send(self, line: str) -> None:
        assert self._socket
        try:
            self._socket.sendall(f"{line}\n".encode())
        except OSError:
            raise self._died("died") from None

    def _reply(self, timeout: float) -> list[int]:
        assert self._socket
        line = b""
        while not line.endswith(b"\n"):
            if not self._readable(self._socket, timeout):
                raise self._died(f"gave no answer for {timeout} s")
            try:
                received = self._socket.recv(64)
            except OSError:
                received = b""
            if not received:
                raise self._died("died")
            line += received
        return [int(word) for word in line.split()]
