# SPDX-License-Identifier: GPL-2.0-only
# This one takes many minutes, and runs only when it is named: `make check-packages`.
collect_ignore = ["test_roots.py"]
