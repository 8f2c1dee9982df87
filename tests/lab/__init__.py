# SPDX-License-Identifier: GPL-2.0-only
"""Real KVM and real LTTng in an emulator. See docs/testing.md."""

from .cache import CACHE, TREE, LabError
from .emulator import HostDied
from .host import CommandFailed, Host, Job, KernelTrouble, Result
from .libvirt import libvirtd
from .linux_guest import LibvirtGuest, LinuxGuest
from .targets import TARGETS, Target

__all__ = ["CACHE", "TARGETS", "TREE", "CommandFailed", "Host", "HostDied", "Job", "KernelTrouble",
           "LabError", "LibvirtGuest", "LinuxGuest", "Result", "Target", "libvirtd"]
