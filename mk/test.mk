# SPDX-License-Identifier: GPL-2.0-only
# The tests and the demo. See docs/testing.md.

TARGET ?= amd
TARGETS ?= $(TARGET)

.PHONY: check check-all demo lab-deps

lab-deps:
	@echo "This installs the Debian packages in deps/*.txt that are missing here. It unpacks a kernel,"
	@echo "LTTng and an emulator into $${LTTNG_KVM_CACHE:-~/.cache/lttng-kvm}, which takes a few minutes the first time."
	@echo "Nothing is loaded into this machine's kernel."
	@$(MAKE) --no-print-directory deps

check-all: TARGETS = amd amd-trixie arm64 riscv64 intel
check check-all: lab-deps
	@$(MAKE) --no-print-directory -j$$(nproc) tools
	@PYTHONPATH=tests $(PYTHON) -m lab.check $(TARGETS)

demo: lab-deps
	@$(MAKE) --no-print-directory -j$$(nproc) tools
	@tests/demo/run $(TARGET) $(BUILD)/demo $(BUILD)/lttng-kvm
