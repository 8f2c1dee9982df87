# SPDX-License-Identifier: GPL-2.0-only
"""Guests note their TSC between known exits, and --guest puts each note between those exits."""

import bisect
import json
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from lab import Host

pytestmark = pytest.mark.target("amd")

TOOL = Path(__file__).resolve().parents[2] / "build/lttng-kvm"
EARLY_OFFSET = 7 * 10**15
LATE_OFFSET = 3 * 10**12
STEP_BACK = 10**12

# One VM runs before the trace starts. The other starts in it, and its TSC then steps back twice.
RECORD = f"""
set -eu
mkdir /tmp/out /tmp/sync
await() {{ until [ -e /tmp/sync/ready.$1 ]; do sleep 0.01; done; }}
kvm-guest --sync /tmp/sync --ids 0,3 --tsc 20 --tsc-offset {EARLY_OFFSET} >/tmp/out/early.json &
await 0
lttng create time -o /tmp/out/trace
lttng enable-event -k 'kvm_statedump_*,kvm_x86_entry,kvm_x86_exit,kvm_x86_write_tsc_offset'
lttng start
kvm-guest --rounds 3 --tsc 20 --tsc-offset {LATE_OFFSET} \
    --tsc-step {2**64 - STEP_BACK} >/tmp/out/late.json
touch /tmp/sync/go.0
await 1
lttng regenerate statedump
lttng destroy
touch /tmp/sync/go.1
wait $!
"""


def run(*args):
    return subprocess.run(args, check=True, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def recording(target, tmp_path_factory):
    # The emulated TSC is stable only with one CPU, and with icount it counts instructions.
    with Host(target, cpus=1, icount=True) as host:
        host.run(RECORD)
        out = host.get("/tmp/out", tmp_path_factory.mktemp("time") / "out")
    vms = [json.loads((out / f"{name}.json").read_text()) for name in ("early", "late")]
    options = []
    for vm in vms:
        path = out / f"{vm['pid']}.txt"
        path.write_text("".join(
            f"  guest-1  [{cpu:03}] ..... {note['value']}: note: "
            f"tid={vcpu['tid']} after={note['after_cpuid']}\n"
            for cpu, vcpu in enumerate(vm["vcpus"]) for note in vcpu["tsc"]))
        options += ["--guest", f"{vm['pid']}:{path}"]
    return SimpleNamespace(trace=out / "trace", vms=vms, options=options)


def host_events(trace):
    """Each thread's (time, "entry" or an exit's name), as babeltrace2 reads them."""
    threads = {}
    for line in run("babeltrace2", "--clock-seconds", trace).stdout.splitlines():
        event = re.match(r"\[(\d+)\.(\d{9})\].* kvm_x86_(entry|exit): .*vm_tid = (\d+)", line)
        if event:
            reason = re.search(r' reason = \( "([^"]+)"', line)
            threads.setdefault(int(event[4]), []).append(
                (int(event[1] + event[2]), reason[1] if reason else event[3]))
    return threads


def test_every_note_lands_between_the_right_entry_and_exit(recording):
    result = run(TOOL, "export", recording.trace, "-o", "-", *recording.options)
    document = json.loads(result.stdout)
    notes = [event for event in document["traceEvents"] if event.get("cat") == "guest"]
    threads = host_events(recording.trace)
    [warning] = result.stderr.splitlines()
    assert f"no statedump saw VM {recording.vms[1]['pid']}" in warning
    assert len(notes) == 2 * 20 + 3 * 20
    for note in notes:
        tid, after = map(int, re.findall(r"\d+", note["args"]["details"]))
        time = document["otherData"]["start_ns"] + round(note["ts"] * 1000)
        before = [name for _, name in threads[tid][:bisect.bisect(threads[tid], (time,))]]
        assert (note["tid"], before[-1], before.count("cpuid")) == (tid, "entry", after)


def test_timesync_lists_the_offsets_that_kvm_gave_the_vmm(recording):
    rows = json.loads(run(TOOL, "timesync", recording.trace, "--format", "json").stdout)["rows"]
    early, late = ([row["tsc_offset"] for row in rows if row["pid"] == vm["pid"]]
                   for vm in recording.vms)
    steps = [LATE_OFFSET - i * STEP_BACK for i in range(3)]
    assert early == [EARLY_OFFSET, EARLY_OFFSET]
    assert late[-3:] == steps
    assert [note["offset"] for note in recording.vms[1]["vcpus"][0]["tsc"][::20]] == steps
