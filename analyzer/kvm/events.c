// SPDX-License-Identifier: GPL-2.0-only
#include "kvm/events.h"

#include "kvm/arch.h"
#include "schema.h"

bool event_name_is_kvm(const char *name)
{
	return g_str_has_prefix(name, KVM_EVENT_PREFIX) || !strcmp(name, SCHEMA_EVENT_SPAN);
}

const char *event_short_name(const char *name)
{
	for (const struct arch *const *arch = arches; *arch; arch++)
		if (g_str_has_prefix(name, (*arch)->event_prefix))
			return name + strlen((*arch)->event_prefix);
	return g_str_has_prefix(name, KVM_EVENT_PREFIX) ? name + strlen(KVM_EVENT_PREFIX) : NULL;
}

char *event_kernel_name(const char *name)
{
	const char *short_name = event_short_name(name);

	return short_name ? g_strconcat(KVM_EVENT_PREFIX, short_name, NULL) : g_strdup(name);
}

char *event_pair_text(const char *first, const char *second)
{
	const char *prefix = arches[0]->event_prefix;
	GString *out = g_string_new(NULL);

	g_string_printf(out, "%s%s and %s%s (", prefix, first, prefix, second);
	for (const struct arch *const *arch = arches + 1; *arch; arch++)
		g_string_append_printf(out, "%s*%s", (*arch)->event_prefix, arch[1] ? ", " : ")");
	return g_string_free(out, false);
}
