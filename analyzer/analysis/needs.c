// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/needs.h"

#define ANY_ARCH "*"

static char *name_on(const struct need *need, const char *arch)
{
	GString *name = g_string_new(need->event);

	g_string_replace(name, ANY_ARCH, arch, 1);
	return g_string_free(name, false);
}

char *need_kernel_name(const struct need *need)
{
	g_autofree char *name = name_on(need, "x86");
	const char *kvm_name = event_class_kvm_name(&(struct event_class){ .name = name });

	return kvm_name ? g_strconcat("kvm_", kvm_name, NULL) : g_steal_pointer(&name);
}

static bool applies_to(const struct need *need, const char *arch)
{
	g_autofree char *name = name_on(need, arch), *kernel_name = need_kernel_name(need);
	g_autofree char *prefix = g_strconcat("kvm_", arch, "_", NULL);

	/* LTTng's name is the kernel's own unless it has an architecture in it. */
	if (strcmp(name, kernel_name) != 0)
		return g_str_has_prefix(name, prefix);
	return !need->arch || !strcmp(need->arch, arch);
}

static bool is_met(const struct need *need, const struct model *model)
{
	g_autofree char *name = need_kernel_name(need);

	return model_has_event(model, name) ||
	       (need->substitute && model_has_event(model, need->substitute));
}

GPtrArray *needs_unmet(const struct need *needs, enum need_level level, const struct model *model)
{
	GPtrArray *unmet = g_ptr_array_new();

	for (const struct need *need = needs; need->event; need++)
		if (need->level == level && !is_met(need, model))
			g_ptr_array_add(unmet, (void *)need->event);
	return unmet;
}

char *needs_text(const struct need *needs, enum need_level level)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	GString *text = g_string_new(NULL);

	for (const struct need *need = needs; need->event; need++)
		if (need->level == level)
			g_ptr_array_add(names, name_on(need, "x86"));
	for (unsigned int i = 0; i < names->len; i++) {
		if (i && i + 1 < names->len)
			g_string_append(text, ", ");
		else if (i)
			g_string_append(text, level == NEED_ONE_OF ? " or " : " and ");
		g_string_append(text, names->pdata[i]);
	}
	return g_string_free(text, false);
}

void needs_collect(const struct need *needs, enum recorded_in recording, const char *arch,
		   GPtrArray *names)
{
	for (const struct need *need = needs; need->event; need++) {
		g_autofree char *name = name_on(need, arch);

		if (need->recorded == recording && applies_to(need, arch) &&
		    !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
}
