# SPDX-License-Identifier: GPL-2.0-only
"""lttng-kvm top, in a script and in a terminal."""

import json
import re
import time

import pytest

from cli_support import QEMU_X86, assert_nothing_left, counts, running

pytestmark = pytest.mark.target(*QEMU_X86)

TMUX = "tmux -S /tmp/terminal"
DEADLINE_S = 300


def wait_for(look, condition):
    deadline = time.monotonic() + DEADLINE_S
    while not condition(seen := look()):
        assert time.monotonic() < deadline, seen
        time.sleep(0.1)
    return seen


def intervals(output):
    return [json.loads(line) for line in output.split("\n")[:-1]]


def test_batch_intervals_add_up_to_the_guests_own_counts(host):
    assert not host.run("find /proc/[0-9]*/fd -lname '*kvm-vm*'", check=False).stdout
    with running(host, "lttng-kvm top --batch --format json -d 500ms", "Ctrl-C stops") as top, \
            running(host, "kvm-guest --vcpus 2 --cpuid 60 --port-write 20 --until /tmp/never "
                    "--pause-ms 20") as job:
        # The guest runs across several rotations.
        wait_for(top.output, lambda text: sum(bool(each["rows"]) for each in intervals(text)) >= 4)
        job.signal("TERM")
        guest = json.loads(job.wait().stdout)
        # Each chunk is deleted once it has been read.
        assert len(host.run("ls /tmp/lttng-kvm-top-*/archives", check=False).stdout.split()) <= 1
        top.signal("INT")
        seen = intervals(top.wait().stdout)
    rows = [row for interval in seen for row in interval["rows"]]
    assert {(each["lost"]["events"], each["lost"]["packets"]) for each in seen} == {(0, 0)}
    assert {row["pid"] for row in rows} == {guest["pid"]}
    # The guest makes each of these exits itself, and is entered again after every one.
    assert counts(rows, ["cpuid", "io"]) == {name: guest["exits"][name] for name in ("cpuid", "io")}
    assert_nothing_left(host)


def test_batch_ends_after_its_iterations_on_an_idle_host(host):
    assert host.run("lttng-kvm top --batch -n 2 -d 500ms").stdout.count(" up to ") == 2
    assert_nothing_left(host)


def test_its_files_are_bounded_and_sigkill_leaves_none(host):
    with running(host, "lttng-kvm top --batch", "Ctrl-C stops"):
        channels = host.run("lttng list $(lttng list | grep -o 'lttng-kvm-[0-9]\\S*')").stdout
        assert re.findall(r"Trace file count: +(\d+)", channels) == ["4", "4"]
    host.wait_until("! pgrep -x kvm-trace-guard")
    assert_nothing_left(host)


class Terminal:
    def __init__(self, host):
        self.host = host

    def press(self, keys):
        self.host.run(f"{TMUX} send-keys {keys}")

    def expect(self, *present, absent=()):
        """Wait for a screen that matches all of these patterns and none of those."""
        return wait_for(
            lambda: self.host.run(f"{TMUX} capture-pane -p").stdout,
            lambda screen: all(re.search(pattern, screen, re.M) for pattern in present)
            and not any(re.search(pattern, screen, re.M) for pattern in absent))


@pytest.fixture
def terminal(host):
    host.run(f"{TMUX} new-session -d -x 100 -y 24 'bash --norc'")
    yield Terminal(host)
    host.run(f"{TMUX} kill-server")


def test_the_screen_sorts_filters_opens_a_vm_resizes_and_ends_on_ctrl_c(host, terminal):
    guest = "kvm-guest --cpuid 30 --port-write 10 --until /tmp/never --pause-ms 100 -name"
    with running(host, f"{guest} guest=web,debug-threads=on --ids 0,7") as web, \
            running(host, f"{guest} $'\\e[2J\\xff'"):
        terminal.press("'lttng-kvm top -d 500ms; echo status $?' Enter")
        print(terminal.expect(rf"^ *{web.pid} web +cpuid +\d+ +[\d.]+ .s",
                              r"\\x1b\[2J\\xff +io", r"EXITS/S\*.* TIME"))
        terminal.press("'<'")
        terminal.expect(r"REASON\*.*\n.* cpuid ")
        terminal.press("r")
        terminal.expect(r"REASON\^(.*\n)+.* io (.*\n)+.* cpuid ", absent=[r"cpuid (.*\n)+.* io "])
        terminal.press("/ web Enter")
        terminal.expect("Filter: web$", " web +cpuid", absent=["x1b"])
        # It opens the row under the cursor, and a quiet interval has none.
        wait_for(lambda: terminal.press("Enter") or terminal.expect("lttng-kvm top"),
                 lambda screen: "VCPU" in screen)
        terminal.expect(f"pid {web.pid}", r"^ +0 web +cpuid", r"^ +7 web +cpuid")
        host.run(f"{TMUX} resize-window -x 62 -y 14")
        terminal.expect(r"MEAN$", r"\A(.*\n){13}q quit")
        host.run(f"{TMUX} resize-window -x 120 -y 30")
        terminal.expect(r"MAX +TIME$", r"\A(.*\n){29}q quit")
        terminal.press("Left")
        terminal.expect("all VMs", " PID ")
        terminal.press("C-c")
        terminal.expect("^status 0", absent=["q quit"])
    assert_nothing_left(host)


def test_record_shows_its_progress_on_a_terminal(host, terminal):
    terminal.press("'lttng-kvm record --light -o /tmp/progress; echo status $?' Enter")
    terminal.expect(r"^\d+ s, 0 events lost, .* written")
    terminal.press("C-c")
    terminal.expect("Recorded 0 exits", "^status 0")
    host.run("rm -r /tmp/progress")
    assert_nothing_left(host)
