# SPDX-License-Identifier: GPL-2.0-only
"""The benchmarks. docs/performance.md has their method and their results."""
