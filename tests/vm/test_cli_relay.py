# SPDX-License-Identifier: GPL-2.0-only
"""record --url, against stock lttng-relayd."""

import collections
import json
import os
import re
import socket
import subprocess
import time

import pytest

from cli_support import QEMU_X86, analyze, assert_nothing_left, counts, running
from lab import Host
from lab.debian import programs

pytestmark = pytest.mark.target(*QEMU_X86)

CONTROL, DATA, LIVE = 5342, 5343, 5344
# Exists only inside QEMU, whose restricted network forwards its two ports and nothing else.
RELAY_IN_QEMU = "10.0.2.100"


def relayd(address, folder):
    return ["lttng-relayd", "-C", f"tcp://{address}:{CONTROL}", "-D", f"tcp://{address}:{DATA}",
            "-L", f"tcp://{address}:{LIVE}", "-o", str(folder)]


@pytest.fixture
def relay(tmp_path):
    """A relay on this machine, at a loopback address that no other run of the tests uses."""
    address = socket.inet_ntoa((127 << 24 | 1 << 23 | os.getpid() << 1 | 1).to_bytes(4, "big"))
    program, *arguments = relayd(address, tmp_path / "fleet")
    environment = {"LTTNG_HOME": str(tmp_path), "LTTNG_RELAYD_HEALTH": "health"}
    with subprocess.Popen([programs("lttng-tools") / "usr/bin" / program, *arguments],
                          env=environment, cwd=tmp_path) as process:
        try:
            deadline = time.monotonic() + 300
            for port in (CONTROL, DATA):
                while not listens(address, port):
                    assert process.poll() is None and time.monotonic() < deadline
                    time.sleep(0.05)
            yield address
        finally:
            process.kill()


def listens(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def stream_from_new_host(target, relay, name, workload):
    forwards = ",".join(f"guestfwd=tcp:{RELAY_IN_QEMU}:{port}-tcp:{relay}:{port}"
                        for port in (CONTROL, DATA))
    network = ["-netdev", f"user,id=net,restrict=on,ipv6=off,{forwards}",
               "-device", "virtio-net-pci,netdev=net,romfile="]
    with Host(target, cpus=1, qemu_args=network) as host:
        host.run(f"echo {name} >/proc/sys/kernel/hostname && modprobe virtio_net && "
                 "busybox ip addr add 10.0.2.15/24 dev eth0 && busybox ip link set eth0 up")
        result = host.run(f"lttng-kvm record --url net://{RELAY_IN_QEMU} -- kvm-guest {workload}")
        assert f"of host {name}" in result.stderr
        return json.loads(result.stdout)["exits"]


def totals(rows):
    total = collections.Counter()
    for row in rows:
        total.update({(row["name"], key): row[key] for key in ("count", "timed", "total_ns")})
    return total


def test_a_fleets_report_is_the_sum_of_its_hosts(target, relay, tmp_path):
    fleet = tmp_path / "fleet"
    guests = {name: stream_from_new_host(target, relay, name, workload) for name, workload in (
        ("alpha", "--cpuid 300 --port-write 40"), ("beta", "--cpuid 120 --msr-read 70"))}
    own = {name: analyze("report", fleet / name)["rows"] for name in guests}
    by_host = analyze("report", fleet, "--by", "host")["rows"]
    for name, exits in guests.items():
        assert counts(own[name], exits) == exits
        assert totals(row for row in by_host if row["host"] == name) == totals(own[name])
    assert totals(analyze("report", fleet)["rows"]) == totals(own["alpha"] + own["beta"])


def test_a_relay_that_cannot_be_reached_is_named(host):
    result = host.run("lttng-kvm record --url net://127.0.0.1", check=False)
    assert result.status == 1
    assert "can't reach lttng-relayd at net://127.0.0.1; nothing was recorded" in result.stderr
    assert_nothing_left(host)


def test_a_relay_that_goes_away_is_an_error_that_says_what_was_kept(target):
    with Host(target, cpus=1) as host, running(host, relayd("127.0.0.1", "/tmp/relay")) as daemon:
        host.wait_until(f"[ $(grep -cE ':({CONTROL:X}|{DATA:X}) \\S+ 0A' /proc/net/tcp) = 2 ]")
        with running(host, "lttng-kvm record --light --url net://127.0.0.1", "Ctrl-C") as record:
            daemon.signal("KILL")
            result = record.wait(check=False)
        assert result.status == 1
        assert "lttng-relayd at net://127.0.0.1 failed: it went away" in result.stderr
        name, = re.findall(r"Kept: what the relay had stored of session (\S+) of host lab",
                           result.stderr)
        host.run(f"test -d /tmp/relay/lab/{name}-*")
        assert_nothing_left(host)
