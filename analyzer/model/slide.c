// SPDX-License-Identifier: GPL-2.0-only
/*
 * A slide is a multiple of a step, such as 2 MiB, and the functions that halt are a few dozen bytes
 * long. So a halt's address fits one slide at most, and fits another kernel's file only by a chance
 * of about 1 in 10,000. Each site votes for the slides that put it in a function known for it.
 */
#include "model/slide.h"

#include "base/hash.h"
#include "kvm/arch.h"

#define MAX_REASONS 64
#define SITES_PER_REASON 256
/* A file can give any number of functions one name. A kernel has a few copies of an inline one. */
#define MAX_LANDMARKS 256

struct site {
	uint64_t address, count;
};

struct reason_sites {
	uint32_t reason;
	bool halt, halt_by_reason;
	struct site sites[SITES_PER_REASON]; /* by a hash of the address; the first stays */
};

struct sites {
	const struct symbols *symbols;
	GHashTable *landmarks; /* struct landmark -> a GPtrArray of its struct symbol */
	struct reason_sites *reasons[MAX_REASONS];
};

/* The sites that one slide explains. */
struct vote {
	uint64_t slide, nr_exits;
	unsigned int nr_sites, nr_halts;
	const struct site *last;
};

struct poll {
	const struct symbols *symbols;
	const struct guest_kernel *kernel;
	struct model *model;
	GHashTable *votes;
	GPtrArray *halts; /* struct site: those that are surely halts */
	uint64_t nr_exits; /* at all the sites that could vote */
	bool has_landmarks;
};

struct sites *sites_create(const struct symbols *symbols)
{
	struct sites *sites = g_new0(struct sites, 1);

	sites->symbols = symbols;
	sites->landmarks =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	return sites;
}

void sites_clear(struct sites *sites)
{
	for (int i = 0; i < MAX_REASONS; i++)
		g_clear_pointer(&sites->reasons[i], g_free);
}

void sites_destroy(struct sites *sites)
{
	sites_clear(sites);
	g_hash_table_unref(sites->landmarks);
	g_free(sites);
}

static struct reason_sites *sites_of(struct sites *sites, const struct vm_exit *exit)
{
	for (unsigned int i = 0; i < MAX_REASONS; i++) {
		struct reason_sites **slot = &sites->reasons[(exit->reason + i) % MAX_REASONS];

		if (!*slot) {
			*slot = g_new0(struct reason_sites, 1);
			(*slot)->reason = exit->reason;
			(*slot)->halt = exit->halt;
			(*slot)->halt_by_reason = exit->halt_by_reason;
		}
		if ((*slot)->reason == exit->reason && (*slot)->halt == exit->halt)
			return *slot;
	}
	return NULL;
}

void sites_note(struct sites *sites, const struct vm_exit *exit)
{
	struct reason_sites *reason =
		exit->nested || !exit->guest_rip ? NULL : sites_of(sites, exit);
	struct site *site;

	if (!reason)
		return;
	site = &reason->sites[hash_u64(&exit->guest_rip) % SITES_PER_REASON];
	/* The kernel's addresses displace those of firmware and of programs. */
	if (!site->count || (int64_t)(exit->guest_rip & ~site->address) < 0)
		*site = (struct site){ .address = exit->guest_rip };
	site->count += site->address == exit->guest_rip;
}

/* The compiler names its copies of a function "name.constprop.0" and the like. */
static bool is_named(const struct symbol *symbol, const char *const *names)
{
	for (; *names; names++) {
		size_t length;

		if (symbol->name[0] != (*names)[0])
			continue;
		length = strlen(*names);
		if (!strncmp(symbol->name, *names, length) &&
		    (!symbol->name[length] || symbol->name[length] == '.'))
			return true;
	}
	return false;
}

static GPtrArray *find_landmarks(struct sites *sites, const struct landmark *kind)
{
	GPtrArray *found = g_hash_table_lookup(sites->landmarks, kind);
	const struct symbols *symbols = sites->symbols;
	bool is_initial[UINT8_MAX + 1] = {};

	if (found)
		return found;
	found = g_ptr_array_new();
	g_hash_table_insert(sites->landmarks, (void *)kind, found);
	for (const char *const *name = kind->functions; *name; name++)
		is_initial[(uint8_t) * *name] = true;
	for (unsigned int i = 0; i < symbols->functions->len && found->len < MAX_LANDMARKS; i++) {
		struct symbol *symbol = &g_array_index(symbols->functions, struct symbol, i);

		if (!symbol->module && is_initial[(uint8_t)*symbol->name] &&
		    is_named(symbol, kind->functions))
			g_ptr_array_add(found, symbol);
	}
	return found;
}

static bool is_in_reach(const struct poll *poll, const struct site *site,
			const struct symbol *landmark)
{
	return MIN(site->address - landmark->start, landmark->start - site->address) <=
	       poll->kernel->max_slide;
}

static void cast_vote(struct poll *poll, uint64_t slide, const struct site *site, bool halt)
{
	struct vote *vote = g_hash_table_lookup(poll->votes, &slide);

	if (!vote) {
		vote = g_new0(struct vote, 1);
		vote->slide = slide;
		g_hash_table_add(poll->votes, vote);
	}
	if (vote->last == site)
		return;
	vote->last = site;
	vote->nr_sites++;
	vote->nr_halts += halt;
	vote->nr_exits += site->count;
}

static void poll_sites(struct poll *poll, const struct reason_sites *reason,
		       const GPtrArray *landmarks)
{
	/* On arm64 the reason alone doesn't tell a halt from a spin on a lock, which can be
	 * anywhere. */
	bool is_sure = !reason->halt_by_reason ||
		       !arch_blind_spot(model_reason_name(poll->model, reason->reason));

	for (const struct site *s = reason->sites; s < reason->sites + SITES_PER_REASON; s++) {
		/* A guest's firmware halts too, far from its kernel. */
		if (!s->count || !is_in_reach(poll, s, landmarks->pdata[0]))
			continue;
		poll->nr_exits += s->count;
		if (reason->halt && is_sure)
			g_ptr_array_add(poll->halts, (void *)s);
		for (unsigned int i = 0; i < landmarks->len; i++) {
			const struct symbol *landmark = landmarks->pdata[i];
			uint64_t distance = s->address - landmark->start;
			uint64_t offset = distance % poll->kernel->slide_step;

			if (offset < landmark->size)
				cast_vote(poll, distance - offset, s, reason->halt);
		}
	}
}

static bool is_of_kind(struct poll *poll, const struct reason_sites *reason,
		       const struct landmark *kind)
{
	if (reason->halt || !kind->reasons)
		return reason->halt && !kind->reasons;
	return g_strv_contains(kind->reasons, model_reason_name(poll->model, reason->reason));
}

static void poll_all(struct poll *poll, struct sites *sites)
{
	for (const struct landmark *kind = poll->kernel->landmarks; kind->functions; kind++) {
		const GPtrArray *landmarks = find_landmarks(sites, kind);

		poll->has_landmarks |= landmarks->len > 0;
		for (int i = 0; landmarks->len && i < MAX_REASONS; i++)
			if (sites->reasons[i] && is_of_kind(poll, sites->reasons[i], kind))
				poll_sites(poll, sites->reasons[i], landmarks);
	}
}

/* Kernels differ in what they inline, so this is lenient. It only has to expose a wrong file. */
static bool may_halt(const struct symbol *symbol)
{
	static const char *const words[] = { "halt",	"hlt", "idle", "dead", "stop_this_cpu",
					     "suspend", "wfi", "sbi",  "smccc" };

	for (size_t i = 0; symbol && i < G_N_ELEMENTS(words); i++)
		if (strstr(symbol->name, words[i]))
			return true;
	return false;
}

/* The commonest halt, if with this slide most halts are in functions that have no reason to. */
static const struct site *stray_halt(const struct poll *poll, uint64_t slide)
{
	const struct symbols *symbols = poll->symbols;
	const struct site *worst = NULL;
	uint64_t stray = 0, all = 0;

	for (unsigned int i = 0; i < poll->halts->len; i++) {
		const struct site *site = poll->halts->pdata[i];
		const struct symbol *symbol = symbols_find(symbols, site->address - slide);

		all += site->count;
		if (may_halt(symbol) || (!symbol && symbols->is_cut))
			continue;
		stray += site->count;
		if (!worst || site->count > worst->count)
			worst = site;
	}
	return stray > all / 2 ? worst : NULL;
}

/* One rare site among many can fit by chance. */
static bool is_credible(const struct poll *poll, const struct vote *vote)
{
	return vote->nr_halts || vote->nr_sites > 1 || vote->nr_exits >= (poll->nr_exits + 1) / 2;
}

static int most_sites_first(const void *left, const void *right)
{
	const struct vote *a = left, *b = right;

	if (!a->nr_halts != !b->nr_halts)
		return !a->nr_halts - !b->nr_halts;
	return (int)b->nr_sites - (int)a->nr_sites;
}

static struct fit count_votes(const struct poll *poll)
{
	g_autoptr(GList) votes = g_list_sort(g_hash_table_get_keys(poll->votes), most_sites_first);
	const struct vote *best = votes && is_credible(poll, votes->data) ? votes->data : NULL;
	const struct vote *second = best && votes->next ? votes->next->data : NULL;
	const struct site *stray;

	if (!poll->has_landmarks)
		return (struct fit){ .verdict = FIT_NO_FUNCTIONS };
	if (second && (second->nr_halts || second->nr_sites > 1))
		return (struct fit){ .verdict = FIT_TWO_BOOTS };
	if (second && !most_sites_first(best, second))
		return (struct fit){ .verdict = FIT_UNKNOWN };
	stray = best && best->nr_halts ? NULL : stray_halt(poll, best ? best->slide : 0);
	if (stray)
		return (struct fit){ .verdict = FIT_REFUTED, .address = stray->address };
	if (best)
		return (struct fit){ .verdict = FIT_FOUND, .slide = best->slide };
	return (struct fit){ .verdict = poll->nr_exits && !poll->halts->len ? FIT_DOUBTFUL
									    : FIT_UNKNOWN };
}

struct fit slide_fit(struct sites *sites, struct model *model)
{
	g_autoptr(GHashTable) votes = g_hash_table_new_full(hash_u64, g_int64_equal, g_free, NULL);
	g_autoptr(GPtrArray) halts = g_ptr_array_new();
	struct poll poll = { .symbols = sites->symbols,
			     .kernel = arch_guest_kernel(model->names->arch),
			     .model = model,
			     .votes = votes,
			     .halts = halts };

	if (poll.kernel)
		poll_all(&poll, sites);
	return count_votes(&poll);
}
