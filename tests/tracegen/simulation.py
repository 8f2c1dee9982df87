# SPDX-License-Identifier: GPL-2.0-only
"""A seeded host of known truth. Its vCPUs migrate, change threads, halt and are throttled."""

import heapq
from dataclasses import dataclass
from random import Random
from typing import Iterator, NamedTuple

from .kvm import Trace, Vcpu

MS = 1_000_000
CPUS = 4
LENGTH = 3000 * MS
CPUID, HLT, IO, MSR = 114, 120, 123, 124
# Process, VM and vCPU. The second process holds two VMs.
VCPUS = [(100, 7, 0), (100, 7, 1), (200, 8, 0), (200, 9, 0), (300, 5, 0), (300, 5, 3)]
POOLED, THROTTLED = 300, 100
PERIOD = 100 * MS


class Exit(NamedTuple):
    pid: int
    reason: int
    time: int
    duration: int


@dataclass
class Simulation:
    """Writes into `trace`, and keeps each exit under its guest_rip, which no other has."""

    trace: Trace
    rng: Random
    pairs: bool
    spans: bool

    def __post_init__(self) -> None:
        self.exits: dict[int, Exit] = {}
        self.idle_cpus = list(range(CPUS))
        self.now = 0
        tasks = [(MS + n, n, self.live(self.trace.vcpu(pid, pid + 10 * (n + 1), id, 0, vm)))
                 for n, (pid, vm, id) in enumerate(VCPUS)]
        while tasks:
            time, n, task = heapq.heappop(tasks)
            self.now = max(time, self.now + 1)
            if (delay := next(task, None)) is not None:
                heapq.heappush(tasks, (self.now + delay, n, task))

    def some(self, most: int) -> int:
        return self.rng.randint(1000, most)

    def switch_in(self, vcpu: Vcpu) -> Iterator[int]:
        while not self.idle_cpus:
            yield self.some(MS)
        vcpu.cpu = self.idle_cpus.pop(self.rng.randrange(len(self.idle_cpus)))
        if self.pairs:
            self.trace.switch(self.now, vcpu.cpu, (0, "swapper"), (vcpu.tid, "vcpu"))
        yield self.some(5000)

    def switch_out(self, vcpu: Vcpu, asleep: bool) -> None:
        if self.pairs:
            self.trace.switch(self.now, vcpu.cpu, (vcpu.tid, "vcpu"), (0, "swapper"), asleep)
        self.idle_cpus.append(vcpu.cpu)

    def sleep(self, vcpu: Vcpu, time: int, next_tid: int) -> Iterator[int]:
        self.switch_out(vcpu, asleep=True)
        yield time
        vcpu.tid = next_tid
        if self.pairs:
            self.trace.emit(self.now, "sched_wakeup", vcpu.cpu, tid=vcpu.tid, target_cpu=vcpu.cpu)
        yield self.some(5000)
        yield from self.switch_in(vcpu)

    def handle(self, vcpu: Vcpu, reason: int) -> Iterator[int]:
        yield self.some(20000)
        if reason == HLT:
            yield from self.sleep(vcpu, self.some(60 * MS), vcpu.tid)
        elif reason == IO and vcpu.pid == POOLED and self.trace.schema > 1:
            # Schema 1 can't tell a change of thread from a second VM.
            yield from self.sleep(vcpu, self.some(MS), vcpu.tid ^ 1)
        elif self.rng.random() < 0.3:
            self.switch_out(vcpu, asleep=False)
            yield PERIOD - self.now % PERIOD if vcpu.pid == THROTTLED else self.some(5 * MS)
            yield from self.switch_in(vcpu)

    def live(self, vcpu: Vcpu) -> Iterator[int]:
        """Yields how long to wait before its next step."""
        yield from self.switch_in(vcpu)
        if self.pairs:
            vcpu.entry(self.now)
        while self.now < LENGTH:
            yield self.some(10 * MS)
            reason, began = self.rng.choice([CPUID, CPUID, MSR, IO, IO, HLT]), self.now
            rip = vcpu.pid << 40 | began
            if self.pairs:
                vcpu.exit(began, reason, rip)
            else:
                vcpu.count()
            yield from self.handle(vcpu, reason)
            self.exits[rip] = Exit(vcpu.pid, reason, began, self.now - began)
            if self.pairs:
                vcpu.entry(self.now)
            if self.spans:
                vcpu.span(began, reason, self.now - began, rip, exit_count=vcpu.count(0))
        yield self.some(5000)
        self.idle_cpus.append(vcpu.cpu)
