// SPDX-License-Identifier: GPL-2.0-only
/*
 * QEMU's `info mtree`. With -f it lists what the guest sees. Without, it shows trees of regions,
 * which hide each other by priority, and reach other trees through aliases:
 *
 *	address-space: memory
 *	  0000000000000000-ffffffffffffffff (prio 0, i/o): system
 *	    00000000fe800000-00000000fe9fffff (prio 1, i/o): alias pci_bridge_mem @pci_bridge_pci
 *... memory-region: pci_bridge_pci
 *
 * A flat view is read as a tree of one level.
 */
#include <string.h>

#include "model/maps/regions.h"

#define MAX_DEPTH 32
/* Aliases can lead round in circles. */
#define MAX_STEPS (16 * MAP_MAX_REGIONS)

struct node {
	uint64_t first, last;
	uint64_t offset; /* of `first` in the region, or in the alias's target */
	int64_t priority;
	unsigned int indent;
	bool traps; /* it is not plain memory */
	const char *name, *owner;
	const char *target; /* of an alias */
	struct node *parent;
	GPtrArray *children;
};

struct mtree {
	struct regions *regions;
	GPtrArray *nodes;
	/* Each heading, or run of them, is a node whose children are the lines under it. */
	struct node *heading, *latest;
	struct node *spaces[NR_SPACES];
	GHashTable *targets; /* name -> GPtrArray of headings. Every PCI bridge's has one name */
	bool has_lines;
	unsigned int steps;
};

/* How the part of a tree that is being walked appears to the guest. */
struct view {
	enum space space;
	uint64_t shift, first, last;
	unsigned int depth;
};

static void free_node(void *node)
{
	g_ptr_array_unref(((struct node *)node)->children);
	g_free(node);
}

struct mtree *mtree_create(struct regions *regions)
{
	struct mtree *mtree = g_new0(struct mtree, 1);

	mtree->regions = regions;
	mtree->nodes = g_ptr_array_new_with_free_func(free_node);
	mtree->targets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)g_ptr_array_unref);
	return mtree;
}

void mtree_destroy(struct mtree *mtree)
{
	g_hash_table_unref(mtree->targets);
	g_ptr_array_unref(mtree->nodes);
	g_free(mtree);
}

static struct node *add_node(struct mtree *mtree)
{
	struct node *node = g_new0(struct node, 1);

	node->children = g_ptr_array_new();
	g_ptr_array_add(mtree->nodes, node);
	return mtree->latest = node;
}

static const char *after(const char *text, const char *prefix)
{
	return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

static void add_target(struct mtree *mtree, const char *name)
{
	GPtrArray *headings = g_hash_table_lookup(mtree->targets, name);

	if (!headings) {
		headings = g_ptr_array_new();
		g_hash_table_insert(mtree->targets, (void *)name, headings);
	}
	g_ptr_array_add(headings, mtree->heading);
}

bool mtree_take_heading(struct mtree *mtree, const char *line)
{
	const char *space = after(line, "address-space: "), *flat = after(line, "AS \"");
	const char *target = after(line, "memory-region: ");

	if (!space && !flat && !target && !after(line, "FlatView #"))
		return false;
	if (!mtree->heading || mtree->heading->children->len || !(space || flat))
		mtree->heading = add_node(mtree);
	if (!g_strcmp0(space, "memory") || (flat && after(flat, "memory\"")))
		mtree->spaces[SPACE_MMIO] = mtree->heading;
	else if (!g_strcmp0(space, "I/O") || (flat && after(flat, "I/O\"")))
		mtree->spaces[SPACE_PIO] = mtree->heading;
	else if (target)
		add_target(mtree, regions_text(mtree->regions, target));
	return true;
}

/* Ends the text where `mark` is, and returns what followed that, or NULL. */
static char *cut_at(char *text, const char *mark)
{
	char *found = strstr(text, mark);

	if (found)
		*found = '\0';
	return found ? found + strlen(mark) : NULL;
}

/* "dev id=net0}", or "dev path=/machine/peripheral-anon/device[1]}" for a device with no id. */
static const char *read_owner(struct mtree *mtree, char *text)
{
	const char *name = text && cut_at(text, "}") ? strchr(text, '=') : NULL;

	if (!name)
		return NULL;
	return regions_text(mtree->regions, after(name, "=/machine/peripheral-anon/") ?: name + 1);
}

/* "NAME [@OFFSET]" or "alias NAME @TARGET FIRST-LAST", and then perhaps its owner. */
static void read_name(struct mtree *mtree, struct node *node, char *text)
{
	char *at, *range;

	node->owner = read_owner(mtree, cut_at(text, " owner:{"));
	cut_at(text, " parent:{");
	cut_at(text, " KVM");
	at = cut_at(text, " @");
	range = at && after(text, "alias ") ? strrchr(at, ' ') : NULL;
	if (range) {
		*range = '\0';
		node->target = regions_text(mtree->regions, at);
		at = range + 1;
	}
	node->offset = at ? g_ascii_strtoull(at, NULL, 16) : 0;
	node->name = regions_text(mtree->regions, text);
}

bool mtree_take(struct mtree *mtree, const struct range_line *line)
{
	const char *priority = after(line->rest, "(prio ");
	char *name = priority ? cut_at(line->rest, "): ") : NULL;
	struct node *parent = mtree->latest, *node;

	if (!name)
		return false;
	mtree->has_lines = true;
	if (!mtree->heading)
		return true;
	while (parent->parent && parent->indent >= line->indent)
		parent = parent->parent;
	node = add_node(mtree);
	node->first = line->first;
	node->last = line->last;
	node->indent = line->indent;
	node->priority = g_ascii_strtoll(priority, NULL, 10);
	node->traps = !g_str_has_suffix(priority, "ram") && !g_str_has_suffix(priority, "rom") &&
		      !cut_at(name, " [disabled]");
	node->parent = parent;
	read_name(mtree, node, name);
	g_ptr_array_add(parent->children, node);
	return true;
}

static int lowest_priority_first(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	return (a->priority > b->priority) - (a->priority < b->priority);
}

static void add_region(struct mtree *mtree, const struct node *node, const struct view *view)
{
	struct device_range range = {
		.space = view->space,
		.first = view->first,
		.last = view->last,
		.region = node->name,
		.base = node->first + view->shift - node->offset,
		.size = node->offset + node->last - node->first + 1,
	};
	const struct region_kind *kind =
		node->children->len ? region_kind_of(node->name, range.size) : NULL;

	/* One with parts is a mere container, unless we know it for a device. */
	if (!node->children->len || (kind && !(kind->traits & REGION_VAGUE)))
		regions_add(mtree->regions, (struct region){ range, .owner = node->owner });
}

static bool has_room(const struct mtree *mtree)
{
	return mtree->steps < MAX_STEPS && mtree->regions->list->len < MAP_MAX_REGIONS;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */
static void walk(struct mtree *mtree, const struct node *node, struct view view);

static void follow_alias(struct mtree *mtree, const struct node *alias, struct view view)
{
	const GPtrArray *headings = g_hash_table_lookup(mtree->targets, alias->target);
	uint64_t start = alias->first + view.shift - alias->offset;

	for (unsigned int i = 0; headings && i < headings->len && has_room(mtree); i++) {
		const struct node *heading = headings->pdata[i];
		const struct node *target =
			heading->children->len ? heading->children->pdata[0] : NULL;

		mtree->steps++;
		if (!target)
			continue;
		view.shift = start - target->first;
		walk(mtree, target, view);
	}
}

static void walk(struct mtree *mtree, const struct node *node, struct view view)
{
	uint64_t first = node->first + view.shift, last = node->last + view.shift;

	mtree->steps++;
	/* Through an alias, a tree can start below address 0, or end past the last. */
	if (first <= last) {
		view.first = MAX(view.first, first);
		view.last = MIN(view.last, last);
	}
	if (!node->traps || node->last < node->first || view.first > view.last ||
	    ++view.depth > MAX_DEPTH)
		return;
	if (node->target)
		follow_alias(mtree, node, view);
	else
		add_region(mtree, node, &view);
	for (unsigned int i = 0; i < node->children->len && has_room(mtree); i++)
		walk(mtree, node->children->pdata[i], view);
}
/* NOLINTEND(misc-no-recursion) */

bool mtree_finish(struct mtree *mtree, GError **err)
{
	unsigned int nr_spaces = 0;

	for (unsigned int i = 0; i < mtree->nodes->len; i++)
		g_ptr_array_sort(((struct node *)mtree->nodes->pdata[i])->children,
				 lowest_priority_first);
	for (int space = 0; space < NR_SPACES; space++) {
		const GPtrArray *roots =
			mtree->spaces[space] ? mtree->spaces[space]->children : NULL;

		nr_spaces += roots && roots->len;
		for (unsigned int i = 0; roots && i < roots->len && has_room(mtree); i++)
			walk(mtree, roots->pdata[i],
			     (struct view){ .space = space, .last = UINT64_MAX });
	}
	if (!mtree->has_lines)
		return true;
	if (!has_room(mtree))
		return error_set(err, "its aliases lead to more than the limit of %d ranges",
				 MAP_MAX_REGIONS);
	if (!nr_spaces)
		return error_set(
			err,
			"it is cut: it has neither the address space 'memory' nor 'I/O'. Save all that 'info mtree -f -o' prints");
	if (nr_spaces < NR_SPACES)
		g_ptr_array_add(
			mtree->regions->map->doubts,
			"it seems cut short: it has only one of the address spaces 'memory' and 'I/O'");
	return true;
}
