// SPDX-License-Identifier: GPL-2.0-only
/* Reads the facts that say which CPU limits a VM has, and hands its waits to those limits. */
#include "model/waits.h"

#define MAX_VMS 65536
#define MAX_LIMITS 65536
#define MAX_LIMITS_OF_VM 1024
/* `record` learns of a VM or a limit a little late, so recent waits are kept for it. */
#define RECENT (3 * NS_PER_SECOND)
/* Its first facts follow `lttng start`, which can take seconds with many CPUs, or busy ones. */
#define RECENT_AT_START (30 * NS_PER_SECOND)
#define MAX_RECENT 16384

/* One limit, as it applies to one VM. */
struct cover {
	struct limit *limit;
	char *text; /* as in its facts */
	GArray *tids; /* int32_t; empty if it covers every thread */
};

struct vm_quotas {
	bool known;
	bool ever_limited;
	GArray *covers;
};

struct quotas {
	GHashTable *vms; /* pid -> struct vm_quotas */
	GHashTable *limits; /* a cgroup's id, as text -> struct limit */
	GQueue recent; /* struct wait, by its beginning */
	int64_t first_fact_at; /* TIME_MAX until there is one */
};

static void clear_cover(void *data)
{
	struct cover *cover = data;

	g_free(cover->text);
	g_array_unref(cover->tids);
}

static void free_vm(void *vm)
{
	g_array_unref(((struct vm_quotas *)vm)->covers);
	g_free(vm);
}

static struct vm_quotas *vm_find(const struct model *model, int32_t pid)
{
	const struct quotas *quotas = model->private->quotas;

	return quotas ? g_hash_table_lookup(quotas->vms, GINT_TO_POINTER(pid)) : NULL;
}

static struct vm_quotas *vm_get(struct model *model, int32_t pid)
{
	GHashTable *vms = model->private->quotas->vms;
	struct vm_quotas *vm = vm_find(model, pid);

	if (!vm && pid > 0 && g_hash_table_size(vms) < MAX_VMS) {
		vm = g_new0(struct vm_quotas, 1);
		vm->covers = g_array_new(false, false, sizeof(struct cover));
		g_array_set_clear_func(vm->covers, clear_cover);
		g_hash_table_insert(vms, GINT_TO_POINTER(pid), vm);
	}
	return vm;
}

bool quotas_are_known(const struct model *model, int32_t pid)
{
	const struct vm_quotas *vm = vm_find(model, pid);

	return vm && vm->known;
}

enum quota model_vm_quota(const struct model *model, int32_t pid)
{
	const struct vm_quotas *vm = vm_find(model, pid);

	if (vm && vm->ever_limited)
		return vm->known ? QUOTA_COUNTED : QUOTA_UNKNOWN;
	return vm && vm->known ? QUOTA_NONE : QUOTA_UNKNOWN;
}

static bool covers(const struct cover *cover, int32_t tid)
{
	for (unsigned int i = 0; i < cover->tids->len; i++)
		if (g_array_index(cover->tids, int32_t, i) == tid)
			return true;
	return !cover->tids->len;
}

static void forget_waits(struct model *model, int64_t before)
{
	GQueue *recent = &model->private->quotas->recent;

	while (recent->head &&
	       (recent->length > MAX_RECENT || ((struct wait *)recent->head->data)->begin < before))
		wait_unref(model, g_queue_pop_head(recent));
}

static int64_t recent_since(const struct quotas *quotas, int64_t now)
{
	return now - RECENT > quotas->first_fact_at ? now - RECENT : now - RECENT_AT_START;
}

void quotas_watch(struct model *model, struct wait *wait)
{
	const struct vm_quotas *vm = vm_find(model, wait->pid);

	if (!model->private->quotas)
		return;
	for (unsigned int i = 0; vm && i < vm->covers->len; i++) {
		const struct cover *cover = &g_array_index(vm->covers, struct cover, i);

		if (covers(cover, wait->tid))
			limit_watch(model, cover->limit, wait);
	}
	g_queue_push_tail(&model->private->quotas->recent, wait_ref(wait));
	forget_waits(model, recent_since(model->private->quotas, wait->begin));
}

/* `text` starts with a cgroup's id. NULL if there are too many. */
static struct limit *limit_get(struct quotas *quotas, const char *text)
{
	g_autofree char *id = g_strndup(text, strcspn(text, " "));
	struct limit *limit = g_hash_table_lookup(quotas->limits, id);

	if (!limit && g_hash_table_size(quotas->limits) < MAX_LIMITS) {
		limit = limit_create();
		g_hash_table_insert(quotas->limits, g_steal_pointer(&id), limit);
	}
	return limit;
}

/* `text` is "ID", or "ID TID...". */
static void set_threads(struct cover *cover, int32_t pid, const char *text)
{
	g_free(cover->text);
	cover->text = g_strdup(text);
	g_array_set_size(cover->tids, 0);
	for (const char *space = strchr(text, ' '); space; space = strchr(space + 1, ' ')) {
		int32_t tid = (int32_t)g_ascii_strtoll(space, NULL, 10);

		g_array_append_val(cover->tids, tid);
		limit_add_member(cover->limit, tid, true);
	}
	if (!cover->tids->len)
		limit_add_member(cover->limit, pid, false);
}

static void add_cover(struct model *model, struct vm_quotas *vm, int32_t pid, struct limit *limit,
		      const char *text)
{
	struct cover new = { .limit = limit };

	for (unsigned int i = 0; i < vm->covers->len; i++) {
		struct cover *cover = &g_array_index(vm->covers, struct cover, i);

		if (cover->limit != limit)
			continue;
		if (strcmp(cover->text, text) != 0)
			set_threads(cover, pid, text);
		return;
	}
	if (vm->covers->len == MAX_LIMITS_OF_VM)
		return;
	new.tids = g_array_new(false, false, sizeof(int32_t));
	set_threads(&new, pid, text);
	g_array_append_val(vm->covers, new);
	vm->known = vm->ever_limited = true;
	for (const GList *l = model->private->quotas->recent.head; l; l = l->next) {
		struct wait *wait = l->data;

		if (wait->pid == pid && covers(&new, wait->tid))
			limit_watch(model, limit, wait);
	}
}

struct fact_fields {
	const struct field *vm_pid, *key, *number, *text;
};

/* A list of threads can be longer than event_text() allows. */
static char *whole_text(const struct event *event, const struct field *field)
{
	const struct value *value = field ? &event->values[field->index] : NULL;

	return value && value->integer
		       ? g_strndup(value->data, MIN(value->integer, SCHEMA_FACT_TEXT_MAX))
		       : g_strdup("");
}

static void on_fact(struct model *model, const void *fields, const struct event *event,
		    struct thread *thread)
{
	const struct fact_fields *f = fields;
	g_autofree char *key = event_text(event, f->key), *text = whole_text(event, f->text);
	int32_t pid = (int32_t)event_integer(event, f->vm_pid);
	uint64_t number = event_integer(event, f->number);
	bool before = !strcmp(key, SCHEMA_FACT_CPU_THROTTLED_BEFORE);
	struct quotas *quotas = model->private->quotas;
	struct vm_quotas *vm = quotas ? vm_get(model, pid) : NULL;
	struct limit *limit;

	if (quotas)
		quotas->first_fact_at = MIN(quotas->first_fact_at, event->time);
	if (!vm)
		return;
	if (!strcmp(key, SCHEMA_FACT_CGROUP) && *text) {
		vm->ever_limited = true;
	} else if (!strcmp(key, SCHEMA_FACT_CGROUP)) {
		vm->known = true;
		g_array_set_size(vm->covers, 0);
	} else if (!strcmp(key, SCHEMA_FACT_CPU_PERIOD)) {
		limit = limit_get(quotas, text);
		if (limit)
			limit_set_period(limit, number);
	} else if (before || !strcmp(key, SCHEMA_FACT_CPU_THROTTLED)) {
		limit = limit_get(quotas, text);
		if (!limit)
			return;
		add_cover(model, vm, pid, limit, text);
		limit_sample(model, limit, pid, event->time, number, before);
	}
}

static void bind_fact(struct model *model, struct binding *b, const struct event_class *class)
{
	struct quotas *quotas;

	if (model->follow != FOLLOW_STATES || model->private->quotas)
		return;
	quotas = model->private->quotas = g_new0(struct quotas, 1);
	quotas->first_fact_at = TIME_MAX;
	quotas->vms = g_hash_table_new_full(NULL, NULL, NULL, free_vm);
	quotas->limits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, limit_destroy);
}

const struct handler quota_fact_handler = {
	.spec = {
		.name = SCHEMA_EVENT_FACT,
		EVENT_FIELDS(struct fact_fields,
			     INTEGER_FIELD(struct fact_fields, vm_pid),
			     TEXT_FIELD(struct fact_fields, key),
			     INTEGER_FIELD(struct fact_fields, number),
			     TEXT_FIELD(struct fact_fields, text)),
	},
	.bind = bind_fact,
	.handle = on_fact,
};

static void flush(void *id, void *limit, void *model)
{
	limit_flush(model, limit, TIME_MAX);
}

void quotas_finish(struct model *model)
{
	if (!model->private->quotas)
		return;
	g_hash_table_foreach(model->private->quotas->limits, flush, model);
	forget_waits(model, INT64_MAX);
}

void quotas_destroy(struct model *model)
{
	struct quotas *quotas = model->private->quotas;

	if (!quotas)
		return;
	quotas_finish(model);
	g_hash_table_unref(quotas->limits);
	g_hash_table_unref(quotas->vms);
	g_clear_pointer(&model->private->quotas, g_free);
}
