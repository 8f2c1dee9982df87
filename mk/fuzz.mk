# SPDX-License-Identifier: GPL-2.0-only
# libFuzzer harnesses for the analyzer's parsers. See docs/reports.md.

FUZZ_SECONDS ?= 600
FUZZ_SOURCES := $(wildcard tests/analyzer/fuzz/*.c)
FUZZ_PARSERS := $(wildcard $(addprefix analyzer/,base/*.c read/*.c model/*.c analysis/*.c \
	output/document.c timesync/ftrace.c))

.PHONY: fuzz fuzzers fuzz-programs

fuzz: fuzzers
	@PYTHONPATH=tests $(PYTHON) -m analyzer.fuzz $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZERS)

fuzzers:
	@$(MAKE) --no-print-directory fuzz-programs BUILD=$(BUILD)/fuzz CC=clang WERROR= \
		CFLAGS='-g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

fuzz-programs: $(patsubst tests/analyzer/fuzz/%.c,$(BUILD)/fuzz-%,$(FUZZ_SOURCES))

# Under a kernel with 32 bits of address randomization, a PIE can land on the sanitizer's heap.
$(BUILD)/fuzz-%: tests/analyzer/fuzz/%.c $(BUILD)/libparsers.a
	@echo "  LD      $@"
	@$(CC) $(TOOLS_CFLAGS) $(CFLAGS) -fsanitize=fuzzer -no-pie -o $@ $^ $(TOOLS_LIBS)

$(BUILD)/libparsers.a: $(FUZZ_PARSERS:%.c=$(BUILD)/%.o)
	@rm -f $@ && $(AR) qcsD $@ $^
