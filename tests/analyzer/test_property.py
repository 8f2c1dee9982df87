# SPDX-License-Identifier: GPL-2.0-only
"""Whatever is done to a simulated host's trace, no answer may contradict what really happened."""

import copy
import json
import os
from collections import Counter
from random import Random

import pytest

from tracegen import EPOCH_NS, Trace
from tracegen.ctf import PACKET_HEADER, Cut, Stream
from tracegen.simulation import CPUS, LENGTH, MS, Simulation

from .tool import READERS, document, run

SEEDS = int(os.environ.get("PROPERTY_SEEDS", 12))
RECORDINGS = {"pairs": (2, True, False), "spans": (2, False, True), "both": (2, True, True),
              "schema-1-pairs": (1, True, False), "schema-1-spans": (1, False, True)}
DAMAGES = ("pause", "discard", "cut", "missing", "doubled")
# A stream's packet ends, or the recording is disturbed, at most once in each slot.
SLOT = 300 * MS


class Recording:
    def __init__(self, path, kind, rng):
        schema, pairs, spans = RECORDINGS[kind]
        self.rng, self.folder = rng, path / "kernel"
        self.pairs, self.spans, self.paused = pairs, spans, range(0)
        self.trace = trace = Trace(path, schema=schema)
        self.truth = Simulation(trace, rng, pairs, spans).exits
        if schema > 1:
            trace.fact(1, "start", text="default")
            trace.fact(trace.end + 1, "end")
        for channel in trace.channel, trace.tables_channel:
            for cpu in range(CPUS):
                channel.streams.setdefault(cpu, Stream())
        self.channels = [trace.channel, trace.tables_channel]
        self.slots = rng.sample(range(SLOT, LENGTH - SLOT, SLOT), LENGTH // SLOT - 2)
        for _ in range(3):
            slot = self.slots.pop()
            for cpu in range(CPUS):
                trace.cut(slot + rng.randrange(SLOT // 2), cpu=cpu)

    def stretch(self):
        begin = self.slots.pop() + self.rng.randrange(SLOT // 4)
        return begin, begin + self.rng.randint(MS, SLOT // 2)

    def drop(self, stream, begin, end):
        kept = [event for event in stream.events if not begin < event[0] <= end]
        dropped, stream.events = len(stream.events) - len(kept), kept
        return dropped

    def any_stream(self):
        channel = self.rng.choice([each for each in self.channels if each.name != "enum_tables"])
        return channel, self.rng.randrange(CPUS)

    def doubled(self):
        """A second channel records the same events."""
        second = copy.deepcopy(self.trace.channel)
        second.name, second.id = "all", 2
        self.channels.append(second)

    def pause(self):
        begin, end = self.stretch()
        for channel in self.channels:
            for stream in channel.streams.values():
                self.drop(stream, begin, end)
                stream.cuts.append(Cut(begin, end))
        self.trace.statedump(end + 1000)
        self.paused = range(begin + 1, end + 1)

    def was_traced(self, exit):
        """An exit while tracing is stopped is no loss."""
        return (self.pairs and exit.time not in self.paused
                or self.spans and exit.time + exit.duration not in self.paused)

    def discard(self):
        for _ in range(self.rng.randint(1, 3)):
            channel, cpu = self.any_stream()
            begin, end = self.stretch()
            if dropped := self.drop(channel.streams[cpu], begin, end):
                channel.streams[cpu].cuts.append(Cut(begin, end, dropped))

    def write(self):
        writer = self.trace.writer
        writer.write_metadata(self.folder, self.channels, self.trace.labels)
        for channel in self.channels:
            for cpu, stream in channel.streams.items():
                writer.write_stream(self.folder, channel, cpu,
                                    channel.packets(stream, self.trace.end))

    def any_file(self):
        return self.rng.choice(sorted([*self.folder.glob("kvm_*"), *self.folder.glob("all_*")]))

    def cut(self):
        """The last packets never reached the disk, and the index may not know of them either."""
        file = self.any_file()
        data, size = file.read_bytes(), 0
        packets = self.rng.randint(1, 3)
        for _ in range(packets):
            size += PACKET_HEADER.unpack_from(data, size)[7] // 8
        os.truncate(file, size)
        if self.rng.random() < 0.5:
            os.truncate(self.folder / f"index/{file.name}.idx", 16 + 72 * packets)

    def missing(self):
        file = self.any_file()
        file.unlink()
        if self.rng.random() < 0.5:
            (self.folder / f"index/{file.name}.idx").unlink()

    def damage(self, damages):
        for step in ("doubled", "pause", "discard", "write", "cut", "missing"):
            if step == "write" or step in damages:
                getattr(self, step)()


def answers(path, reader):
    report = document("report", path, "--by", "vm", reader=reader)
    exported = json.loads(run("export", path, "-o", "-", reader=reader).stdout)
    start = int(exported["otherData"]["start_ns"]) - EPOCH_NS
    timed = sorted((int(event["args"]["guest_rip"], 16), event["pid"],
                    start + round(event["ts"] * 1000), round(event["dur"] * 1000))
                   for event in exported["traceEvents"] if event.get("cat") == "exit")
    counts = Counter()
    for row in report["rows"]:
        counts[row["pid"], row["id"]] += row["count"]
    assert sum(row["timed"] for row in report["rows"]) == len(timed)
    assert sum(row["total_ns"] for row in report["rows"]) == sum(each[-1] for each in timed)
    admits = not report["complete"] or bool(report["lost"].get("ranges"))
    return timed, counts, admits, report["recorded_ns"], report.get("pauses", [])


def check(recording, path):
    """Returns how many exits were timed."""
    ours, librarys = (answers(path, reader) for reader in READERS)
    timed, counts, admits, _, pauses = ours
    assert len({rip for rip, *_ in timed}) == len(timed)
    for rip, *found in timed:
        true = recording.truth[rip]
        assert found == [true.pid, true.time, true.duration]
    true_counts = Counter((each.pid, each.reason) for each in recording.truth.values()
                          if recording.was_traced(each))
    assert counts <= true_counts
    assert counts == true_counts or admits
    assert len(pauses) == bool(recording.paused) or admits
    assert ours == librarys
    return len(timed)


@pytest.mark.parametrize("damages", [(), ("doubled",)], ids=["whole", "doubled"])
@pytest.mark.parametrize("kind", RECORDINGS)
def test_with_nothing_lost_every_exit_is_timed(path, kind, damages):
    recording = Recording(path, kind, Random(0))
    recording.damage(damages)
    assert check(recording, path) == len(recording.truth) > 500
    assert document("report", path)["complete"]


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("kind", RECORDINGS)
def test_no_damage_gives_a_wrong_answer(path, kind, seed):
    """The first seeds try each damage alone."""
    rng = Random(f"{kind} {seed}")
    damages = DAMAGES[seed:seed + 1] or rng.sample(DAMAGES, rng.randint(2, len(DAMAGES)))
    print(damages)
    recording = Recording(path, kind, rng)
    recording.damage(damages)
    timed = check(recording, path)
    # Timing nothing would pass every check above.
    assert timed > len(recording.truth) / 4 or (kind == "schema-1-pairs" and
                                                {"cut", "missing"} & set(damages))
