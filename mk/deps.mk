# SPDX-License-Identifier: GPL-2.0-only
.PHONY: deps
deps:
	@scripts/deps $(sort $(wildcard deps/*.txt))
