// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decides which waits were throttling, under one CPU limit.
 *
 * The kernel throttles a cgroup on each CPU separately. As that ends, it adds the time to one
 * total, which `record` reads about once a period. So the trace says how much throttling ended
 * between two readings, but not where. It can only have been in a *drought*: a time in which a vCPU
 * under the limit waited for a CPU, and nothing under the limit ran there. Throttling begins as the
 * cgroup loses the CPU or asks for it, so it is the first part of its drought, and the rest is
 * preemption.
 *
 * Each rise of the total is therefore dealt out to the recent droughts, likeliest first. None gets
 * more than its length, and together they never get more than the kernel counted.
 */
#include "model/waits.h"

#define USUAL_PERIOD (NS_PER_SECOND / 10)
#define MAX_PERIOD NS_PER_SECOND
/* A cgroup that overran its quota pays that back, and can stay throttled for a few periods. */
#define PERIODS_OF_DEBT 3
/* VMs that share a limit each have a reading of it, one right after another. */
#define SAME_READING (NS_PER_SECOND / 50)
/* If this many waits pile up, the readings have stopped. */
#define MAX_WAITS 65536
/* The time of a reading from before the trace began. */
#define BEFORE_TRACING 1

struct drought {
	int64_t begin, end;
	int64_t throttled_until;
	int64_t idle, idle_until; /* for how long the CPU idled in it, and when it last did */
	int64_t rank;
};

/* The limit's waits on one CPU. */
struct queue {
	GQueue waits; /* by their beginning */
	GQueue droughts; /* those that are still undecided, in order */
	int64_t scanned_until;
};

struct limit {
	GHashTable *pids, *tids; /* its members */
	GHashTable *queues; /* struct cpu -> struct queue */
	unsigned int nr_waits;
	int64_t period;
	/* The latest reading. `read_at` is 0 if there is none to compare the next with. */
	uint64_t total;
	int64_t read_at;
	int32_t read_for;
	int64_t counted_since;
};

struct limit *limit_create(void)
{
	struct limit *limit = g_new(struct limit, 1);

	*limit = (struct limit){
		.pids = g_hash_table_new(NULL, NULL),
		.tids = g_hash_table_new(NULL, NULL),
		.queues = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.period = USUAL_PERIOD,
		.counted_since = TIME_MAX,
	};
	return limit;
}

void limit_destroy(void *data)
{
	struct limit *limit = data;

	g_hash_table_unref(limit->queues);
	g_hash_table_unref(limit->tids);
	g_hash_table_unref(limit->pids);
	g_free(limit);
}

void limit_set_period(struct limit *limit, uint64_t ns)
{
	limit->period = (int64_t)MIN(ns, (uint64_t)MAX_PERIOD);
}

void limit_add_member(struct limit *limit, int32_t id, bool is_thread)
{
	if (id > 0)
		g_hash_table_add(is_thread ? limit->tids : limit->pids, GINT_TO_POINTER(id));
}

static bool is_member(const struct limit *limit, const struct run *run)
{
	return g_hash_table_contains(limit->pids, GINT_TO_POINTER(run->pid)) ||
	       g_hash_table_contains(limit->tids, GINT_TO_POINTER(run->tid));
}

void limit_watch(struct model *model, struct limit *limit, struct wait *wait)
{
	struct queue *queue = g_hash_table_lookup(limit->queues, wait->cpu);
	GList *before;

	if (limit->nr_waits == MAX_WAITS)
		limit_flush(model, limit, wait->begin);
	if (!queue) {
		queue = g_new0(struct queue, 1);
		g_hash_table_insert(limit->queues, wait->cpu, queue);
	}
	before = queue->waits.tail;
	while (before && ((struct wait *)before->data)->begin > wait->begin)
		before = before->prev;
	g_queue_insert_after(&queue->waits, before, wait_ref(wait));
	limit->nr_waits++;
}

static void add_to_drought(struct queue *queue, int64_t begin, int64_t end, bool idle)
{
	struct drought *drought = g_queue_peek_tail(&queue->droughts);

	if (!drought || drought->end != begin) {
		drought = g_new(struct drought, 1);
		*drought = (struct drought){ .begin = begin, .throttled_until = begin };
		g_queue_push_tail(&queue->droughts, drought);
	}
	drought->end = end;
	if (idle) {
		drought->idle += end - begin;
		drought->idle_until = end;
	}
}

static void find_droughts(const struct limit *limit, struct queue *queue, int64_t now)
{
	for (const GList *l = queue->waits.head; l; l = l->next) {
		const struct wait *wait = l->data;
		int64_t time = MAX(wait->begin, queue->scanned_until);
		int64_t end = wait->open ? now : wait->end;

		for (const struct run *run = wait->first; run && time < end; run = run->next) {
			int64_t until = MIN(run->end, end);

			if (until <= time)
				continue;
			if (!is_member(limit, run))
				add_to_drought(queue, time, until, !run->tid);
			time = queue->scanned_until = until;
		}
	}
}

static void excuse(const struct queue *queue, int64_t begin, int64_t end, bool certain)
{
	for (const GList *l = queue->waits.head; l && begin < end; l = l->next) {
		struct wait *wait = l->data;

		if (wait->begin >= end)
			return;
		if (!wait->open && wait->end <= begin)
			continue;
		if (!wait->excuses)
			wait->excuses = g_array_new(false, false, sizeof(struct excuse));
		g_array_append_vals(wait->excuses, &(struct excuse){ begin, end, certain }, 1);
	}
}

/* Where the total says nothing, from the drought's beginning to `unsure_until`, only idling does.
 */
static void decide(const struct queue *queue, const struct drought *drought, int64_t unsure_until)
{
	int64_t throttled_until = drought->throttled_until;

	unsure_until = MIN(unsure_until, drought->end);
	if (drought->idle >= LONG_IDLE)
		throttled_until = MAX(throttled_until, MIN(drought->idle_until, unsure_until));
	excuse(queue, drought->begin, throttled_until, true);
	excuse(queue, throttled_until, unsure_until, false);
}

static void release_waits(struct model *model, struct limit *limit, struct queue *queue)
{
	const struct drought *oldest = g_queue_peek_head(&queue->droughts);

	for (GList *l = queue->waits.head, *next; l; l = next) {
		struct wait *wait = l->data;

		next = l->next;
		if (wait->open || (oldest && wait->end > oldest->begin))
			continue;
		g_queue_delete_link(&queue->waits, l);
		limit->nr_waits--;
		wait_unref(model, wait);
	}
}

void limit_flush(struct model *model, struct limit *limit, int64_t now)
{
	struct drought *drought;
	struct queue *queue;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, limit->queues);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&queue)) {
		find_droughts(limit, queue, now);
		while ((drought = g_queue_pop_head(&queue->droughts))) {
			/* Throttling that had not ended at the last reading was never counted. */
			bool uncounted = drought->end >= limit->read_at &&
					 limit->read_at - drought->throttled_until <
						 PERIODS_OF_DEBT * limit->period;

			decide(queue, drought, uncounted ? TIME_MAX : limit->counted_since);
			g_free(drought);
		}
		release_waits(model, limit, queue);
	}
	limit->read_at = 0;
	limit->counted_since = TIME_MAX;
}

/*
 * The likeliest drought is as long as the rise, or as a period if the rise must be that of several.
 * One that still lasts, or that had ended by the reading before, is less likely; but the recorder
 * can be delayed between reading and writing, and a throttled vCPU can be moved off its CPU. One in
 * which the CPU idled is all but certain. Returns 0 if the rise can't be this one's.
 */
static int64_t rank(const struct limit *limit, const struct drought *drought, int64_t now,
		    int64_t rise)
{
	int64_t room = drought->end - drought->throttled_until, usual = MIN(rise, limit->period);
	int64_t fit = room <= usual ? room : usual * usual / room + 1;

	if (drought->end <= limit->counted_since ||
	    limit->read_at - drought->throttled_until > rise + limit->period)
		return 0;
	/* It was over by the reading before, and has had its share. */
	if (drought->end < limit->read_at && drought->throttled_until > drought->begin)
		return 1;
	if (drought->end >= now || drought->end < limit->read_at)
		return fit / 2 + 1;
	if (drought->idle >= LONG_IDLE && drought->idle_until > drought->throttled_until)
		return fit + MAX_PERIOD;
	return fit;
}

static int likeliest_first(const void *left, const void *right)
{
	const struct drought *a = *(struct drought *const *)left;
	const struct drought *b = *(struct drought *const *)right;

	return a->rank != b->rank ? (a->rank < b->rank) - (a->rank > b->rank)
				  : (a->begin > b->begin) - (a->begin < b->begin);
}

static void deal_out(struct limit *limit, int64_t now, int64_t rise)
{
	g_autoptr(GPtrArray) droughts = g_ptr_array_new();
	struct queue *queue;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, limit->queues);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&queue)) {
		find_droughts(limit, queue, now);
		for (const GList *l = queue->droughts.head; l && rise; l = l->next) {
			struct drought *drought = l->data;

			drought->rank = rank(limit, drought, now, rise);
			if (drought->rank)
				g_ptr_array_add(droughts, drought);
		}
	}
	g_ptr_array_sort(droughts, likeliest_first);
	for (unsigned int i = 0; i < droughts->len; i++) {
		struct drought *drought = droughts->pdata[i];
		int64_t share = MIN(rise, drought->end - drought->throttled_until);

		drought->throttled_until += share;
		rise -= share;
	}
}

/* A drought is decided once a whole period, and two readings, have come after it. */
static void decide_old(struct model *model, struct limit *limit, int64_t now)
{
	int64_t ended_by = MIN(limit->read_at, now - limit->period);
	struct drought *drought;
	struct queue *queue;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, limit->queues);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&queue)) {
		while ((drought = g_queue_peek_head(&queue->droughts)) && drought->end < ended_by) {
			decide(queue, drought, limit->counted_since);
			g_free(g_queue_pop_head(&queue->droughts));
		}
		release_waits(model, limit, queue);
	}
}

void limit_sample(struct model *model, struct limit *limit, int32_t pid, int64_t now,
		  uint64_t total, bool before)
{
	if (limit->read_at &&
	    (before || (pid != limit->read_for && now - limit->read_at < SAME_READING)))
		return;
	if (limit->read_at && (total < limit->total || (limit->read_at != BEFORE_TRACING &&
							!model_trusts(model, limit->read_at, now))))
		limit_flush(model, limit, now);
	if (limit->read_at) {
		deal_out(limit, now, (int64_t)MIN(total - limit->total, (uint64_t)TIME_MAX / 2));
		decide_old(model, limit, now);
	} else {
		limit->counted_since = before || !total ? 0 : now;
	}
	limit->total = total;
	limit->read_at = before ? BEFORE_TRACING : now;
	limit->read_for = pid;
}
