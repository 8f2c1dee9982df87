# SPDX-License-Identifier: GPL-2.0-only
"""lttng-kvm's readers and reports, on generated traces and on the fixtures. Needs `make tools`."""
