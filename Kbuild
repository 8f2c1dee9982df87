# SPDX-License-Identifier: GPL-2.0-only
# Build with `make modules`, which finds LTTNG_SRC and LTTng's symbol versions.

ifeq ($(wildcard $(src)/probes/arch/$(SRCARCH).c),)
$(error No support for $(SRCARCH): add probes/arch/$(SRCARCH).c with the host_arch of probes/arch.h)
endif

include $(src)/include/compat/features.mk

ccflags-y := -I$(src) -I$(src)/include -isystem $(LTTNG_SRC)/include -include $(src)/include/log.h \
	-DLTTNG_KVM_VERSION='"$(shell cat $(src)/VERSION)"' $(compat-flags)

# The function tracer's hooks would cost an instruction in each function of a hit.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

obj-m := lttng-probe-kvm-$(SRCARCH).o
lttng-probe-kvm-$(SRCARCH)-y := module.o probes/arch/$(SRCARCH).o \
	$(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/probes/*.c $(src)/statedump/*.c $(src)/tables/*.c)))
lttng-probe-kvm-$(SRCARCH)-$(CONFIG_FAULT_INJECTION) += fault.o

# Matters only on a kernel with CONFIG_UBSAN.
UBSAN_SANITIZE := y
