# SPDX-License-Identifier: GPL-2.0-only
# The tests and the demo. See docs/testing.md.

TARGET ?= amd
TARGETS ?= $(TARGET)

.PHONY: check check-all demo

check-all: TARGETS = amd amd-trixie arm64 riscv64 intel
check check-all: lab-deps
	@$(call install_deps,tests fuzz page-tests packaging package-tests)
	@$(MAKE) --no-print-directory -j$$(nproc) tools
	@PYTHONPATH=tests $(PYTHON) -m lab.check $(TARGETS)

demo: lab-deps
	@$(MAKE) --no-print-directory -j$$(nproc) tools
	@tests/demo/run $(TARGET) $(BUILD)/demo $(BUILD)/lttng-kvm
