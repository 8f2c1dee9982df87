# SPDX-License-Identifier: GPL-2.0-only
"""What lttng-kvm-timer-probe writes. test_roots.py has DKMS build with it."""

import subprocess

import pytest

from lab.cache import TREE

UNSHARE = ["unshare", "--map-root-user", "--mount"]
# A private /etc takes the setting, and an empty /var/lib hides any real DKMS tree.
PRIVATE = 'mount --bind "$1" /etc && mount -t tmpfs none /var/lib && shift && exec "$@"'

pytestmark = pytest.mark.skipif(
    subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0,
    reason="this machine allows no user namespace, in which to give the command a private /etc")


@pytest.fixture
def override(tmp_path):
    return tmp_path / "dkms/lttng-modules.conf"


@pytest.fixture
def probe(tmp_path):
    def run(*words, status=0):
        done = subprocess.run([*UNSHARE, "sh", "-c", PRIVATE, "-", tmp_path,
                               TREE / "scripts/lttng-kvm-timer-probe", *words],
                              capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr
    return run


def test_skip_says_what_it_leaves_out_and_restore_leaves_nothing(probe, override, tmp_path):
    assert "as LTTng ships it" in probe("status")
    said = probe("skip")
    assert "hrtimer_*" in said and "lttng-kvm-timer-probe restore" in said
    assert "is skipped" in probe("status")
    once = override.read_text()
    probe("skip")
    assert override.read_text() == once
    probe("restore")
    assert not list(tmp_path.iterdir())
    assert "Nothing to restore" in probe("restore")


def test_other_settings_are_kept(probe, override):
    override.parent.mkdir()
    override.write_text("STRIP[0]=no")
    probe("skip")
    override.write_text(override.read_text() + "STRIP[1]=no\n")
    probe("restore")
    assert override.read_text() == "STRIP[0]=no\nSTRIP[1]=no\n"


def test_a_damaged_setting_is_left_alone(probe, override):
    probe("skip")
    damaged = override.read_text().replace("# end", "#") + "STRIP[0]=no\n"
    override.write_text(damaged)
    assert "by hand" in probe("restore", status=1)
    assert override.read_text() == damaged


@pytest.mark.parametrize("words", [(), ("off",), ("skip", "now")])
def test_wrong_usage_changes_nothing(probe, tmp_path, words):
    assert "Usage" in probe(*words, status=2)
    assert not list(tmp_path.iterdir())
