# SPDX-License-Identifier: GPL-2.0-only
"""Each allocation and registration in the module fails in turn."""

import re

import pytest

from lab.cache import TREE
from moduletests.checkers import leaks, lockdep_is_on
from moduletests.recording import Scratch, assert_counted, reload, unload

pytestmark = pytest.mark.target("amd-debug")
MIRRORED = "kvm_userspace_exit"


def sites_in_the_source():
    """A call is named by its first line, as it is by GCC, which builds this target."""
    patterns = ("module.c", "probes/**/*.c", "statedump/*.c", "tables/*.c")
    site = re.compile(r"\blkvm_(?:fallible|table_(?:zalloc|realloc|strdup))\(")
    return [f"{path.name}:{number}" for pattern in patterns for path in sorted(TREE.glob(pattern))
            for number, line in enumerate(path.read_text().splitlines(), 1) if site.search(line)]


def offers_events(host):
    return bool(host.read("/sys/module/lttng_probe_kvm_x86/parameters/halt_reasons").strip())


def load_with_failure(host, folder, site, call):
    """Returns whether the failure struck. What still records must be right, or say not."""
    unload(host)
    needs_witness = site.startswith("witness")
    loaded = host.run(f"dmesg -C; modprobe {host.target.module} fail_site={site} fail_call={call}"
                      + " lane=mirror" * needs_witness, check=False).status == 0
    if loaded and offers_events(host) and "injected" not in host.dmesg():
        folder.mkdir()
        recorded = Scratch(host, folder).record(f"""
            session trace
            channel all kvm_x86_exit,vmexit_span,{MIRRORED},kvm_statedump_gap
            {"set_cpus 0" * needs_witness}
            lttng start
            guest counts --cpuid 9 --port-read 5
        """)
        trace = recorded.trace("trace")
        if not trace.of("kvm_statedump_gap"):
            for event in ("kvm_x86_exit", "vmexit_span"):
                assert_counted(trace, event, recorded.guest("counts"))
            assert len(trace.of(MIRRORED)) >= 5
    struck = f"injected a failure at {site}" in host.dmesg()
    if struck:
        reload(host)
        assert offers_events(host)
    return struck


@pytest.mark.parametrize("site", sites_in_the_source())
def test_a_failure_unwinds_and_the_next_load_works(host, tmp_path, site):
    """A site that is reached often also fails later, when there is more to undo."""
    try:
        assert load_with_failure(host, tmp_path / "1", site, 1), "the site was never reached"
        if re.match("provider|symbols|event|gap|enum_map|print_fmt", site):
            for call in (2, 20):
                if not load_with_failure(host, tmp_path / str(call), site, call):
                    break
    finally:
        reload(host)


def test_nothing_has_leaked_and_lockdep_still_watches(host):
    unload(host)
    try:
        leaked = leaks(host)
        assert not leaked, leaked
    finally:
        reload(host)
    assert lockdep_is_on(host)
