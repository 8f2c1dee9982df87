// SPDX-License-Identifier: GPL-2.0-only
#include "kvm/stock.h"

#include <inttypes.h>

#if __has_include(<asm/vmx.h>) && __has_include(<asm/svm.h>)
#include <asm/kvm.h>
#include <asm/svm.h>
#include <asm/vmx.h>
#endif

#include "schema.h"

#define VMX_BASIC_REASON 0xffff

/* Each starts with a row of nothing, as the build machine may not be an x86. */
static const struct label vmx_names[] = { {},
#ifdef VMX_EXIT_REASONS
					  VMX_EXIT_REASONS
#endif
};

static const struct label vmx_flags[] = { {},
#ifdef VMX_EXIT_REASON_FLAGS
					  VMX_EXIT_REASON_FLAGS
#endif
};

static const struct label svm_names[] = { {},
#ifdef SVM_EXIT_REASONS
					  SVM_EXIT_REASONS
#endif
};

bool stock_has_names(void)
{
	return G_N_ELEMENTS(vmx_names) > 1;
}

bool stock_is_exit(const struct event_class *class)
{
	return !g_strcmp0(event_class_kvm_name(class), "exit") &&
	       !event_class_field(class, SCHEMA_FIELD_REASON, FIELD_INTEGER) &&
	       event_class_field(class, "exit_reason", FIELD_INTEGER);
}

uint32_t stock_reason(uint64_t isa, uint64_t exit_reason)
{
	return isa == ISA_VMX ? exit_reason & VMX_BASIC_REASON : exit_reason;
}

const char *stock_name(uint64_t isa, uint32_t reason)
{
	const struct label *table = isa == ISA_VMX ? vmx_names : svm_names;
	size_t count = isa == ISA_VMX ? G_N_ELEMENTS(vmx_names) : G_N_ELEMENTS(svm_names);

	for (size_t i = 1; (isa == ISA_VMX || isa == ISA_SVM) && i < count; i++)
		if ((uint32_t)table[i].value == reason)
			return table[i].name;
	return NULL;
}

bool stock_decode(const struct event *event, GString *out)
{
	uint64_t isa = event_integer_named(event, "isa"),
		 raw = event_integer_named(event, "exit_reason");
	uint32_t reason = stock_reason(isa, raw), flags = (uint32_t)raw ^ reason;
	const char *name = stock_name(isa, reason), *before = ", flags=";

	if (!name)
		return false;
	g_string_append(out, name);
	for (size_t i = 1; i < G_N_ELEMENTS(vmx_flags); i++) {
		if (flags & vmx_flags[i].value) {
			g_string_append_printf(out, "%s%s", before, vmx_flags[i].name);
			flags &= ~vmx_flags[i].value;
			before = "|";
		}
	}
	if (flags)
		g_string_append_printf(out, "%s%#" PRIx32, before, flags);
	return true;
}
