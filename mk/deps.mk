# SPDX-License-Identifier: GPL-2.0-only
# Each target installs the lists in deps/ that it needs. `make deps` installs them all.

install_deps = scripts/deps $(patsubst %,deps/%.txt,$(1))

.PHONY: deps lab-deps
deps:
	@scripts/deps $(sort $(wildcard deps/*.txt))

lab-deps:
	@echo "This installs the Debian packages that it needs and that are missing here. It unpacks a kernel,"
	@echo "LTTng and an emulator into $${LTTNG_KVM_CACHE:-~/.cache/lttng-kvm}, which takes a few minutes the first time."
	@echo "Nothing is loaded into this machine's kernel."
	@$(call install_deps,tools lab)
