# SPDX-License-Identifier: GPL-2.0-only
"""`explain` passes a healthy Linux guest, finds what its CPUs lose, and prints fixes that work.

The guest's timers run some ten times too slowly, so a nap of 1000 us lasts about 10 ms.
"""

import re
import subprocess

import pytest

from cli_support import analyze, running
from cpu_lab import Lab
from lab import Host
from planting import assert_fixed, findings, first_finding, printed_fix, record

pytestmark = pytest.mark.target("amd")

HALT_POLL_NS = "/sys/module/kvm/parameters/halt_poll_ns"


class TestLinuxGuest:
    @pytest.fixture(scope="class")
    def lab(self, target, tmp_path_factory):
        with Host(target, cpus=1) as host:
            lab = Lab(host, tmp_path_factory.mktemp("cpu"))
            lab.boot()
            yield lab

    @pytest.mark.parametrize("load", ["sleep 3600", "load compute", "load nap 4000"],
                             ids=["idle", "computing", "timers"])
    def test_a_healthy_load_has_no_finding(self, lab, load):
        with lab.loaded(load):
            trace = lab.record(load.replace(" ", "-"), 3)
        assert findings(trace) == []
        assert analyze("explain", trace)["unexplained"] == []

    def test_halt_polling(self, lab, target):
        if target.debug:
            pytest.skip("this can't be planted: KVM stops polling when any other task wants the "
                        "CPU, and under the checkers RCU's thread does at each tick")
        with lab.loaded("load nap 2000"):
            lab.host.run(f"echo 200000000 >{HALT_POLL_NS}")
            # KVM doubles its polling at each halt, from 10 us.
            lab.guest.run("usleep 50000")
            before = lab.record("halt-polling")
            lab.host.run(printed_fix(first_finding(before, "halt-polling"), "host"))
            after = lab.record("halt-polling-fixed")
        assert_fixed(before, after, "halt-polling")

    def test_instruction_storm(self, lab):
        with lab.loaded("load cpuid 1"):
            before = lab.record("cpuid", 1)
        [address] = re.findall(r"from (0x\w+)",
                               first_finding(before, "instruction-storm")["evidence"][0])
        assert subprocess.check_output(["addr2line", "-f", "-e", lab.load, address],
                                       text=True).split()[0] == "cpuid"
        with lab.loaded("load compute"):
            assert_fixed(before, lab.record("cpuid-fixed"), "instruction-storm")

    @pytest.mark.long
    def test_timers(self, lab):
        with lab.loaded("load nap 20") as tid:
            before = lab.record("timers")
            fix = printed_fix(first_finding(before, "timers-and-ipis"), "guest", "TID")
            lab.guest.run(fix.replace("TID", tid))
            after = lab.record("timers-fixed", 3)
        assert_fixed(before, after, "timers-and-ipis")

    @pytest.mark.long
    def test_nested(self, lab):
        lab.guest.run("for module in /modules/*; do insmod $module; done")
        with lab.loaded("kvm-guest --cpuid 100000000"):
            lab.guest.run("until grep -q KVM /proc/$!/task/*/comm; do usleep 10000; done")
            before = lab.record("nested", 1)
        lab.boot(printed_fix(first_finding(before, "nested"), "qemu").replace("MODEL", "host"))
        assert lab.guest.run("grep -cw svm /proc/cpuinfo; true") == "0"
        with lab.loaded("load compute"):
            assert_fixed(before, lab.record("nested-fixed"), "nested")

    @pytest.mark.long
    def test_lock_spinning(self, lab):
        """The emulator has no PAUSE exits, so only the kicks show, and own-threads comes first."""
        def found(name):
            with lab.loaded("load contend 1000"):
                lab.guest.run("until [ $(pidof load | wc -w) = 2 ]; do usleep 10000; done")
                trace = lab.record(name, 3)
            return {each["rule"]: each
                    for each in analyze("explain", trace, "--min-share", "0.05")["findings"]}

        alone = found("one-vcpu")
        lab.boot("-smp 2")
        finding = found("two-vcpus")["lock-spinning"]
        assert any("KVM_HC_KICK_CPU" in line for line in finding["evidence"])
        assert printed_fix(finding, "qemu") == "-smp 1" and "lock-spinning" not in alone


@pytest.mark.long
def test_host_noise(target, tmp_path):
    def spin(name, kernel_args):
        with Host(target, cpus=2, kernel_args=f"tsc=reliable isolcpus=1 {kernel_args}") as host, \
                running(host, "exec kvm-guest --spin-ms 600000 --pin 1 -name rt01") as vm:
            host.wait_until(f"grep -q KVM /proc/{vm.pid}/task/*/comm")
            return record(host, tmp_path / name)

    before = spin("ticking", "")
    after = spin("tickless", printed_fix(first_finding(before, "host-noise"), "host"))
    assert_fixed(before, after, "host-noise")
