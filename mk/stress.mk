# SPDX-License-Identifier: GPL-2.0-only
# make stress [SEED=] [MINUTES=] [STRESS_TARGET=]. See docs/testing.md.

.PHONY: stress

stress: lab-deps
	@PYTHONPATH=tests:tests/vm $(PYTHON) -m stress $(SEED:%=--seed %) $(MINUTES:%=--minutes %) \
		$(STRESS_TARGET:%=--target %)
