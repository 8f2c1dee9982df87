# SPDX-License-Identifier: GPL-2.0-only
"""Seeded stress of the module. `make stress` runs it; see docs/testing.md."""
