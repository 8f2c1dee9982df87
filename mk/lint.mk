# SPDX-License-Identifier: GPL-2.0-only
.PHONY: lint tidy-flags
lint:
	scripts/lint
	tests/lab/run --lint-module

# How clang-tidy compiles user-space C. Other files in mk/ may add to TIDY_FLAGS.
TIDY_LIBRARIES := babeltrace2 cmocka glib-2.0 jansson json-c lttng-ctl ncursesw smartcols
tidy-flags:
	@echo -std=gnu11 -D_GNU_SOURCE -I. -Iinclude -Ianalyzer -Itables -I$(BUILD) \
		'-DLTTNG_KVM_VERSION="$(VERSION)"' $(TIDY_FLAGS) \
		$$(for library in $(TIDY_LIBRARIES); do pkg-config --silence-errors --cflags-only-I $$library; done)
