# SPDX-License-Identifier: GPL-2.0-only
import pytest

from tracegen import Trace
from viewing import CPUID, FIXTURES, HLT, HOSTILE, HOSTILE_REASON, IO


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def recorded(request):
    """A trace from each of the lab's targets."""
    return request.param / "trace"


@pytest.fixture(scope="session")
def lossy(tmp_path_factory):
    """Two VMs. 42 events are lost from 3 to 4 ms, within an exit of each."""
    with Trace(tmp_path_factory.mktemp("lossy")) as trace:
        trace.process(100, "web")
        trace.process(200, "db")
        web, db = trace.vcpu(100, 101), trace.vcpu(200, 203, id=3, cpu=1)
        for i in range(50):
            web.handled(1000 + 40_000 * i, CPUID, 1001 + 20 * i, rip=0xffffffff81000000)
        web.handled(2_100_000, HLT, 500_000)
        web.handled(2_900_000, IO, 1_200_000)
        trace.cut(3_000_000, 4_000_000, events=42)
        db.handled(50_000, IO, 70)
        db.handled(60_000, 0x999, 6)
        db.handled(3_500_000, IO, 100)
        db.handled(7_999_900, IO, 100)
    return trace.path


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    with Trace(tmp_path_factory.mktemp("hostile"), hostname="</title><img>") as trace:
        trace.row("svm_kvm_exit", 0x777, HOSTILE_REASON)
        for i, name in enumerate(HOSTILE, 1):
            trace.process(100 * i, name)
            trace.vcpu(100 * i, 100 * i + 1).handled(1000 * i, 0x777, 10)
    return trace.path
