# SPDX-License-Identifier: GPL-2.0-only
"""The packages on clean Debian roots: installed by apt in a chroot, then booted in the lab."""

import functools
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from chroot import build_root, kernel_packages, kernel_releases, root_with_kernel
from lab import TARGETS, Host
from lab.cache import CACHE, TREE, call, entry

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="chroot needs root")

SUITES = {"bookworm": TARGETS["amd"], "trixie": TARGETS["amd-trixie"]}
MODULE = "lttng-probe-kvm-x86"
VERSION = (TREE / "VERSION").read_text().strip()
releases = functools.cache(kernel_releases)


def scratch_folder():
    return tempfile.TemporaryDirectory(dir=CACHE, prefix="packages-scratch-")


@pytest.fixture
def scratch():
    with scratch_folder() as folder:
        yield Path(folder)


@pytest.fixture(scope="module", params=SUITES)
def suite(request):
    return request.param


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    program = tmp_path_factory.mktemp("guest") / "kvm-guest"
    call("make", "-C", TREE / "tests/guest", "ARCH=x86", f"OUT={program}")
    return program


def debs(suite):
    """The folder of this checkout's packages, as `make deb` builds them in a suite."""
    def make(path):
        with scratch_folder() as folder:
            root = build_root(suite, TREE / "debian/control").copy(Path(folder))
            call("rsync", "-lpR", *sources, root.path / "src", cwd=TREE)
            root.run("make -C /src deb")
            shutil.copytree(root.path / "src/build/deb", path / "deb")

    sources = call("git", "ls-files", "-co", "--exclude-standard", ":!tests", cwd=TREE).split()
    return entry(f"packages-{suite}-debs", call("sha256sum", *sources, cwd=TREE), make) / "deb"


def new_root(suite, release, scratch):
    root = root_with_kernel(suite, release).copy(scratch / "root")
    shutil.copytree(debs(suite), root.path / "deb")
    root.run("apt-get update")
    return root


def module_file(root, release):
    """The file that modprobe would load, if there is one."""
    found = root.run(f"modinfo -k {release} -n {MODULE}", check=False)
    return None if found.returncode else root.path / found.stdout.strip().lstrip("/")


def boot(suite, root, release, scratch, guest):
    slim = root.bootable(release, Path(tempfile.mkdtemp(dir=scratch)))
    shutil.copy(guest, slim / "usr/local/bin")
    return Host(SUITES[suite], root=slim)


def assert_names_exits(host):
    # The lab runs no init system, which would have done these two.
    host.load_kvm()
    host.start_sessiond()
    host.run("lttng-kvm record -o /tmp/trace -- kvm-guest --cpuid 300 --port-write 70")
    rows = json.loads(host.run("lttng-kvm report /tmp/trace --format json").stdout)["rows"]
    assert {row["name"]: row["count"] for row in rows}.items() >= {"cpuid": 300, "io": 70}.items()
    assert host.run(f"modinfo -F version {MODULE}").stdout.strip() == VERSION
    assert VERSION in host.run("lttng-kvm --version").stdout.split()


def assert_replaces_stock_probe(host):
    """What installing the package does under a daemon that has loaded stock's probe."""
    load = f"/usr/src/lttng-kvm-{VERSION}/scripts/dkms-helper load"
    host.run(f"lttng list -k; rmmod {MODULE}; modprobe --ignore-install lttng-probe-kvm")
    # An event pins its probe only once the session has started.
    host.run("lttng create busy && lttng enable-event -k kvm_set_irq && lttng start")
    said = host.run(load).stdout
    assert "sudo systemctl restart lttng-sessiond" in said, said
    host.run("lttng destroy busy")
    host.wait_until("grep -qx 0 /sys/module/lttng_probe_kvm/refcnt")
    assert f"{MODULE} is loaded" in host.run(load).stdout
    host.run("test ! -e /sys/module/lttng_probe_kvm")
    assert "kvm_x86_exit" in host.run("lttng list -k").stdout


def timer_events(host):
    events = host.run("lttng list -k").stdout
    assert "sched_switch" in events
    return "hrtimer_start" in events


def test_stock_lttng_on_the_oldest_kernel(suite, scratch, guest):
    release = releases(suite)[0]
    header = next(root_with_kernel(suite, release).path.glob(
        "usr/src/*-common/include/trace/events/timer.h"))
    if "was_armed" in header.read_text():
        pytest.skip(f"stock LTTng compiles on no {suite} kernel: the oldest is {release}")
    root = new_root(suite, release, scratch)
    root.run("apt-get install /deb/*.deb")
    with boot(suite, root, release, scratch, guest) as host:
        assert_names_exits(host)
        assert timer_events(host)
        assert_replaces_stock_probe(host)


@pytest.fixture(scope="module")
def newest(suite):
    """A root with the newest kernel, where a first `apt install` has run into the timer probe."""
    with scratch_folder() as folder:
        root = new_root(suite, releases(suite)[-1], Path(folder))
        if root.run("apt-get install /deb/*.deb", check=False).returncode:
            root.run("grep hrtimer_start /var/lib/dkms/lttng-modules/*/build/make.log")
            root.run("lttng-kvm-timer-probe skip")
        yield root


def test_newest_kernel(suite, newest, scratch, guest):
    assert newest.run("dpkg --audit; dpkg --verify lttng-modules-dkms dkms").stdout == ""
    with boot(suite, newest, releases(suite)[-1], scratch, guest) as host:
        assert_names_exits(host)
        skipped = "is skipped" in host.run("lttng-kvm-timer-probe status").stdout
        assert timer_events(host) != skipped


def test_second_kernel_then_lttng_reinstalled(suite, scratch, guest):
    first, second = releases(suite)[0], releases(suite)[-1]
    assert first != second, "the archive has one kernel only"
    root = new_root(suite, first, scratch)
    root.run("apt-get install /deb/lttng-kvm_*.deb")
    assert not list(root.path.glob("usr/src/lttng*"))
    root.run("lttng-kvm-timer-probe skip; apt-get install /deb/*.deb")

    built = module_file(root, first).stat().st_mtime_ns
    root.run(f"apt-get install {kernel_packages(second)}")
    assert module_file(root, first).stat().st_mtime_ns == built
    with boot(suite, root, second, scratch, guest) as host:
        assert_names_exits(host)

    built = module_file(root, second).stat().st_mtime_ns
    root.run("apt-get install --reinstall lttng-modules-dkms")
    assert module_file(root, second).stat().st_mtime_ns > built
    # Debian need not rebuild LTTng for an older kernel. Ours is there exactly if it does.
    has_lttng = root.run(f"modinfo -k {first} lttng-tracer", check=False).returncode == 0
    assert (module_file(root, first) is not None) == has_lttng
    with boot(suite, root, second, scratch, guest) as host:
        assert_names_exits(host)


def next_version(root, version, first_line):
    """Repack the DKMS package as a later version, whose module.c has another first line."""
    root.run(f"""
        cd "$(mktemp -d)"
        dpkg-deb -R /deb/lttng-kvm-dkms_*.deb .
        mv usr/src/lttng-kvm-{VERSION} usr/src/lttng-kvm-{version}
        sed -i 's/{VERSION}/{version}/' DEBIAN/* usr/src/*/VERSION usr/src/*/dkms.conf
        sed -i '1c {first_line}' usr/src/*/module.c
        rm DEBIAN/md5sums
        dpkg-deb -b . /next.deb""")
    return root.run("dpkg -i /next.deb", check=False)


def test_upgrades_and_removal(suite, newest, scratch):
    release = releases(suite)[-1]
    root = newest.copy(scratch / "root")
    working = module_file(root, release).read_bytes()

    failed = next_version(root, "98", "#error no good")
    assert failed.returncode
    last = failed.stdout.partition("\ndpkg: error processing")[0].splitlines()[-1]
    assert f"the build for {release} failed" in last and "no good" in last
    assert module_file(root, release).read_bytes() == working

    mended = next_version(root, "99", "// mended")
    assert mended.returncode == 0, mended.stdout
    assert root.run(f"modinfo -k {release} -F version {MODULE}").stdout == "99\n"
    assert root.run(f"find /lib/modules -name '{MODULE}*'").stdout.count("\n") == 1

    assert next_version(root, "100", "#error no good").returncode
    root.run("apt-get purge lttng-kvm lttng-kvm-dkms")
    assert module_file(root, release) is None
    assert root.run(f"find /etc /usr /var/lib -name '*lttng-kvm*' -o -name '{MODULE}.ko*' "
                    "-o -name lttng-modules.conf").stdout == ""
