# SPDX-License-Identifier: GPL-2.0-only
"""What the tests of the kernel module share. Nothing here uses the analyzer."""
