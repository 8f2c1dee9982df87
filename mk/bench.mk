# SPDX-License-Identifier: GPL-2.0-only
# The benchmarks. See docs/performance.md.

.PHONY: bench bench-quick

run_bench = PYTHONPATH=tests $(PYTHON) -m bench --target $(TARGET) --folder $(BUILD)/bench

bench: lab-deps
	@$(call install_deps,bench)
	@$(build_tools)
	@$(run_bench) $(BENCH_FLAGS)

bench-quick: lab-deps
	@LAB_OMIT=tools $(run_bench) --only recording --quick
