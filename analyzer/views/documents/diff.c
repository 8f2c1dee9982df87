// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/diff.h"

#include "views/documents/documents.h"

#define ROW(name) MEMBER(struct diff_row, name)
#define ROW_AS(key, name) MEMBER_AS(key, struct diff_row, name)

static const struct column columns[] = {
	{ ROW(name), "NAME", UNIT_TEXT },
	{ ROW(halt) },
	{ ROW(old_count) },
	{ ROW(new_count) },
	{ ROW(old_rate), "OLD/S", UNIT_RATE },
	{ ROW(new_rate), "NEW/S", UNIT_RATE },
	{ ROW(rate_change), "CHANGE", UNIT_CHANGE },
	{ ROW(old_load), .shape = SHAPE_NESTED },
	{ ROW(new_load), .shape = SHAPE_NESTED },
	{ ROW_AS("old_mean_ns", mean.old_ns), "OLD MEAN", UNIT_DURATION },
	{ ROW_AS("new_mean_ns", mean.new_ns), "NEW MEAN", UNIT_DURATION },
	{ ROW_AS("mean_change", mean.change), "CHANGE", UNIT_CHANGE },
	{ ROW_AS("old_p99_ns", p99.old_ns), "OLD P99", UNIT_DURATION },
	{ ROW_AS("new_p99_ns", p99.new_ns), "NEW P99", UNIT_DURATION },
	{ ROW_AS("p99_change", p99.change), "CHANGE", UNIT_CHANGE },
	{ ROW(old_load), .shape = SHAPE_FLAT },
	{ ROW(new_load), .shape = SHAPE_FLAT },
	{},
};

static const struct column side_members[] = {
	{ STRUCT_AS("lost", struct diff_side, lost, loss_members) },
	PERIOD_MEMBERS(struct diff_side),
	{},
};

static const struct column members[] = {
	RESULT_MEMBERS(columns),
	{ STRUCT_AS("old", struct diff_result, old, side_members) },
	{ STRUCT_AS("new", struct diff_result, new, side_members) },
	{},
};

const struct document_type diff_document = { members, columns, NULL };
