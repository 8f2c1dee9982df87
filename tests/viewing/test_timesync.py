# SPDX-License-Identifier: GPL-2.0-only
"""Guest time on generated traces, where the true time of every guest event is known."""

import json

import pytest

from tracegen import EPOCH_NS, Trace
from viewing import CPUID, events, rows, run

MS = 1_000_000
KHZ = 2_500_000
ONE = 1 << 32
OFFSET = 2**64 - 10**12


def counter(time):
    return 10**15 + time * KHZ // MS


def tsc(time, offset=OFFSET, ratio=ONE):
    return ((counter(time) * ratio >> 32) + offset) % 2**64


class Host(Trace):
    """VM 100 has vCPU 0 and exits at each whole millisecond, until 20 ms."""

    def __init__(self, path, *, writes=True, khz=KHZ, alive=True, ratio=ONE, idle=()):
        super().__init__(path / "trace")
        self.guest = path / "guest.txt"
        self.first = self.vcpu()
        if writes:
            self.declare("_write_tsc_offset")
        if khz is not None:
            self.clock(0, khz=khz)
        if alive:
            self.alive(0, ratio=ratio)
        for ms in set(range(1, 21)) - set(idle):
            self.first.handled(ms * MS, CPUID, 5000)

    def clock(self, time, khz=KHZ, slew=0):
        """Three of a dump's four rows were interrupted."""
        for i, delay in enumerate([900, 0, 4000, 100]):
            at = time + 5000 * i
            self.emit(at + delay, "kvm_statedump_clock", counter=counter(at + slew), khz=khz)

    def alive(self, time, offset=OFFSET, ratio=ONE, tid=101, id=0):
        self.emit(time, "kvm_statedump_vcpu", vm_pid=100, vm_tid=tid, vcpu_id=id,
                  tsc_offset=offset, tsc_ratio=ratio, tsc_shift=32)

    def change(self, time, before, after, tid=101):
        self.vcpu(tid=tid).emit(time, "_write_tsc_offset", previous_tsc_offset=before,
                                next_tsc_offset=after)

    def periods(self):
        return [((row["begin_ns"] - EPOCH_NS) // MS, (row["end_ns"] - EPOCH_NS) // MS,
                 row["tsc_offset"], row["source"]) for row in rows("timesync", self.path)]

    def merge(self, text, status=0):
        """The guest's events, and the messages."""
        self.guest.write_bytes(text if isinstance(text, bytes) else text.encode())
        result = run("export", self.path, "-o", "-", "--guest", f"100:{self.guest}", status=status)
        return events(json.loads(result.stdout), "guest") if not status else [], result.stderr

    def place(self, *stamps, status=0):
        found, messages = self.merge("".join(map(line, stamps)), status)
        return [round(event["ts"] * 1000) for event in found], messages


def line(stamp, cpu=0):
    return f"            bash-141     [{cpu:03}] d..2. {stamp:>12}: sched_switch: prev_pid=141\n"


@pytest.fixture
def plain(tmp_path):
    with Host(tmp_path) as host:
        return host


@pytest.mark.parametrize("ratio", [ONE, ONE * 2, ONE * 4 // 5])
def test_offset_and_ratio_are_undone_to_the_nanosecond(tmp_path, ratio):
    with Host(tmp_path, ratio=ratio) as host:
        times = [1_005_002, 1_999_998, 17_123_456]
    assert host.place(*(tsc(time, ratio=ratio) for time in times)) == (times, "")
    assert host.periods() == [(0, 20, OFFSET, "statedump")]


@pytest.mark.parametrize("step", [10**13, 7_500_000, -7_500_000, -10**13])
def test_a_change_by_another_thread_is_followed(tmp_path, step):
    with Host(tmp_path) as host:
        host.change(10 * MS + 100, OFFSET, (OFFSET + step) % 2**64, tid=100)
    times = [8_500_000, 9_500_000, 10_500_000, 11_500_000]
    assert host.place(*(tsc(t, OFFSET + step * (t > 10 * MS)) for t in times)) == (times, "")
    assert host.periods() == [(0, 10, OFFSET, "statedump"),
                              (10, 20, (OFFSET + step) % 2**64, "write")]


def test_a_value_that_came_twice_is_not_guessed(tmp_path):
    with Host(tmp_path) as host:
        host.change(10 * MS + 100, OFFSET, OFFSET - 7_500_000)
    times, messages = host.place(tsc(1_500_000), tsc(8_500_000))
    assert times == [1_500_000]
    assert "left out 1 of 2 events: the guest's TSC stepped back" in messages


def test_unless_the_vcpu_was_not_running_the_second_time(tmp_path):
    with Host(tmp_path, idle=range(10, 15)) as host:
        host.change(10 * MS + 100, OFFSET, OFFSET - 7_500_000)
    assert host.place(tsc(8_500_000)) == ([8_500_000], "")


def test_a_vm_made_during_the_trace(tmp_path):
    with Host(tmp_path, alive=False, idle=range(6)) as host:
        host.change(5 * MS, 0, OFFSET)
    assert host.periods() == [(5, 20, OFFSET, "write")]
    times, messages = host.place(tsc(7_500_000))
    assert times == [7_500_000]
    assert "taken to run at the host's rate" in messages


def test_a_missed_change_makes_the_offset_unknown(tmp_path):
    with Host(tmp_path) as host:
        host.change(10 * MS, 77, 0)
    assert host.periods() == [(0, 0, OFFSET, "statedump"), (0, 10, None, "a change is missing"),
                              (10, 20, 0, "write")]
    times, messages = host.place(tsc(5_500_000), tsc(15_500_000, 0))
    assert times == [15_500_000]
    assert "left out 1 of 2 events: the TSC offset is unknown" in messages


@pytest.mark.parametrize("hide", [
    lambda host: host.cut(12 * MS + 9000, 12 * MS + 9500, events=1),
    lambda host: host.emit(12 * MS + 9000, "kvm_statedump_gap", cpu=-1, error=-16,
                           event="kvm_x86_write_tsc_offset"),
])
@pytest.mark.parametrize("confirmed", [False, True])
def test_loss_may_hide_a_change_unless_a_later_dump_agrees(tmp_path, hide, confirmed):
    with Host(tmp_path) as host:
        hide(host)
        if confirmed:
            host.alive(20 * MS + 5000)
    assert host.periods() == ([(0, 20, OFFSET, "statedump")] if confirmed else
                              [(0, 12, OFFSET, "statedump"), (12, 20, None, "events were lost")])


@pytest.mark.parametrize("options, why", [
    ({"writes": False}, "changes were not recorded"),
    ({"alive": False}, "no statedump or write tells it"),
])
def test_an_unknown_offset_is_said_and_not_guessed(tmp_path, options, why):
    with Host(tmp_path, **options) as host:
        pass
    assert host.periods()[-1] == (0, 20, None, why)
    assert why in run("timesync", host.path).stdout
    assert "offset is unknown" in host.place(tsc(5_500_000), status=1)[1]


@pytest.mark.parametrize("khz, jump, why", [
    (0, 0, "TSC is unstable"), (KHZ, 500 * MS, "it jumped"), (None, 0, "no kvm_statedump_clock")])
def test_a_clock_that_cannot_be_trusted_is_refused(tmp_path, khz, jump, why):
    with Host(tmp_path, khz=khz) as host:
        if jump:
            host.clock(200 * MS, slew=jump)
    assert why in run("timesync", host.path).stdout
    assert why in host.place(tsc(5_500_000), status=1)[1]


@pytest.mark.parametrize("second_dump", [False, True])
def test_drift_is_cancelled_by_a_second_dump_or_else_reported(tmp_path, second_dump):
    """The counter gains 100 ppm, and the guest's event comes 100 ns before an exit."""
    with Host(tmp_path) as host:
        if second_dump:
            host.clock(1000 * MS, slew=100_000)
    times, messages = host.place(tsc(19_999_900 + 2000))
    if second_dump:
        assert (times, messages) == ([pytest.approx(19_999_900, abs=1)], "")
    else:
        assert "1 of 1 guest events land inside an exit, so times are off by 1.90 us" in messages


def test_cpus_are_vcpus_in_order_of_id(tmp_path):
    with Host(tmp_path) as host:
        host.alive(0, offset=5, tid=107, id=4)
    found, messages = host.merge(line(tsc(2_500_000, 5), cpu=1) + line(tsc(1_500_000))
                                 + line(tsc(3 * MS), cpu=2) + line(tsc(30 * MS)))
    assert [(event["tid"], event["ts"]) for event in found] == [(101, 1500), (107, 2500)]
    assert "left out 1 of 4 events: the VM has no vCPU" in messages
    assert "left out 1 of 4 events: they fall before or after" in messages


def test_two_vms_in_one_process_are_listed_apart_and_not_merged(tmp_path):
    with Host(tmp_path) as host:
        host.alive(0, offset=5, tid=102)
        host.change(10 * MS, 5, 6, tid=102)
    assert [(row["tid"], row["tsc_offset"]) for row in rows("timesync", host.path)] == [
        (101, OFFSET), (102, 5), (102, 6)]
    assert "more than one vCPU 0" in host.place(tsc(1_500_000), status=1)[1]


def test_print_puts_the_event_between_entry_and_exit_as_text(plain):
    plain.guest.write_bytes(b"x-1 [000] %d: mark: \x1b[2J\xff\n" % tsc(3_500_000))
    lines = run("print", plain.path, "--guest", f"100:{plain.guest}").stdout.splitlines()
    [at] = [i for i, text in enumerate(lines) if " guest 100 " in text]
    assert lines[at].endswith(r".003500000Z guest 100 vcpu 0 x-1 mark: \x1b[2J\xff")
    assert "kvm_x86_entry" in lines[at - 1] and "kvm_x86_exit" in lines[at + 1]


@pytest.mark.parametrize("text, task, name, details", [
    ("# tracer: nop\n#\n  <idle>-0  [000] d.h1. {}: irq: n=1\n => f\n", "<idle>-0", "irq", "n=1"),
    ("\ufeff a b-c-7 (   7) [000] .... {}: mark: a: b\r\n", "a b-c-7", "mark", "a: b"),
    ("cpus=1\nls-7 [000]{}: sched_waking:    comm=x", "ls-7", "sched_waking", "comm=x"),
    ("ls-7 (-------) [000] ...1. {}: sys_close(fd: 3)\n", "ls-7", "sys_close", "(fd: 3)"),
    ("local global [x86-tsc]\nls-7 [000] ..... {}: f <-g\n", "ls-7", "f", "<-g"),
    ('</script>-7 [000] ..... {}: a"b: \\"\n', "</script>-7", 'a"b', '\\"'),
])
def test_forms_of_ftrace_text(plain, text, task, name, details):
    [event], messages = plain.merge(text.format(tsc(1_500_000)))
    assert (event["ts"], event["name"], event["args"], messages) == (
        1500, name, {"task": task, "details": details}, "")


def test_lines_that_are_no_events_are_reported(plain):
    found, messages = plain.merge(line(tsc(1_500_000)) + "CPU:0 [LOST 9 EVENTS]\nbash-141 [0")
    assert len(found) == 1
    assert "not ftrace events: 1, from line 3" in messages and "ftrace lost events" in messages


@pytest.mark.parametrize("text, cause", [
    (line("12.345678"), "guest.txt:1: 12.345678 is in seconds, so the clock is 'local'"),
    ("local global counter [mono] x86-tsc\n" + line("1.5"), "the clock is 'mono', not x86-tsc"),
    ("# trace_clock: boot\n" + line("1.5"), "the clock is 'boot', not x86-tsc"),
    (line(48) + line(49) + line(50), "the 'counter' clock"),
    (line(526) + line(526) + line(527), "the 'uptime' clock"),
    (line(2**64), "too large"),
    (line(1).encode("utf-16"), "binary or UTF-16"),
    ("# tracer: nop\n", "no ftrace event"),
])
def test_a_bad_file_is_refused_with_its_cause(plain, text, cause):
    assert cause in plain.merge(text, status=1)[1]


@pytest.mark.parametrize("spec, status, cause", [
    ("{}", 2, "PID:FILE"), ("7:{}", 1, "no VM with PID 7"), ("100:{}.gone", 1, "No such file")])
@pytest.mark.parametrize("command", [["print"], ["export", "-o", "-"]])
def test_a_bad_guest_option_is_refused(plain, command, spec, status, cause):
    plain.guest.write_text(line(tsc(1_500_000)))
    result = run(*command, plain.path, "--guest", spec.format(plain.guest), status=status)
    assert cause in result.stderr and result.stdout == ""


def test_a_guests_text_may_hold_the_byte_that_some_libraries_take_for_a_line_end(tmp_path):
    words = ["\u00c5", "\u5c45", "plain"]
    with Host(tmp_path) as host:
        pass
    host.guest.write_text("".join(f"bash-71 [000] ..... {tsc(n * MS + MS // 2)}: mark: {word} x\n"
                                  for n, word in enumerate(words, 1)), encoding="utf-8")
    printed = run("print", host.path, "--guest", f"100:{host.guest}").stdout
    assert [line.split()[-2] for line in printed.split("\n") if " guest 100 " in line] == words
