# SPDX-License-Identifier: GPL-2.0-only
"""Each allocation and registration in the module fails in turn."""

import itertools
import re

import pytest

from lab.cache import TREE
from moduletests.checkers import leaks, lockdep_is_on
from moduletests.recording import Scratch, assert_counted, reload, unload

pytestmark = pytest.mark.target("amd-debug")
MIRRORED = "kvm_userspace_exit"


def sites_in_the_source():
    patterns = ("module.c", "probes/**/*.c", "statedump/*.c", "tables/*.c")
    site = re.compile(r"\b(?:fallible|table_(?:zalloc|realloc|strdup))\(")
    return sum(len(site.findall(path.read_text()))
               for pattern in patterns for path in TREE.glob(pattern))


def offers_events(host):
    return bool(host.read("/sys/module/lttng_probe_kvm_x86/parameters/halt_reasons").strip())


def load_with_failure(host, folder, site, call):
    """Returns where the failure struck, if it did. What still records must be right, or say not."""
    unload(host)
    loaded = host.run(f"dmesg -C; modprobe {host.target.module} fail_site={site} fail_call={call}",
                      check=False).status == 0
    if loaded and offers_events(host) and "injected" not in host.dmesg():
        folder.mkdir()
        recorded = Scratch(host, folder).record(f"""
            session trace
            channel all kvm_x86_exit,vmexit_span,{MIRRORED},kvm_statedump_gap
            lttng start
            guest counts --cpuid 9 --port-read 5
        """)
        trace = recorded.trace("trace")
        if not trace.of("kvm_statedump_gap"):
            for event in ("kvm_x86_exit", "vmexit_span"):
                assert_counted(trace, event, recorded.guest("counts"))
            assert len(trace.of(MIRRORED)) >= 5
    struck = re.findall(r"injected a failure at \S*?(\w+\.c:\d+)", host.dmesg())
    if struck:
        reload(host)
        assert offers_events(host)
    return struck


def test_every_failure_unwinds_and_the_next_load_works(host, tmp_path):
    """A site that is reached often also fails later, when there is more to undo."""
    struck = []
    try:
        for site in itertools.count(1):
            first = load_with_failure(host, tmp_path / f"first{site}", site, 1)
            if not first:
                break
            struck += first
            if re.match("provider|loaded|event_type|gap|kvm_event|enum_map|print_fmt", first[0]):
                for call in (2, 20):
                    load_with_failure(host, tmp_path / f"call{call}-{site}", site, call)
    finally:
        reload(host)
    print(f"{len(struck)} sites failed: {' '.join(struck)}")
    assert len(set(struck)) == sites_in_the_source()


def test_nothing_has_leaked_and_lockdep_still_watches(host):
    unload(host)
    try:
        assert leaks(host) == ""
    finally:
        reload(host)
    assert lockdep_is_on(host)
