// SPDX-License-Identifier: GPL-2.0-only
#include "views/screen.h"

#include <curses.h>
#include <inttypes.h>
#include <locale.h>
#include <string.h>

#include "base/text.h"
#include "base/times.h"
#include "output/column.h"

#define ESCAPE 27
#define DELETE 127
#define TITLE_LINE 2

#define IF_TIMED ONLY_IF(struct report_row, timed)

/* Shown from the left, as many as fit. Numbers sort with the largest first. */
static const struct {
	struct column column;
	int width;
} layout[] = {
	{ { MEMBER(struct report_row, owner.pid), "PID", UNIT_NUMBER }, 7 },
	{ { MEMBER(struct report_row, owner.vm), "VM", UNIT_TEXT }, 13 },
	{ { MEMBER(struct report_row, name), "REASON", UNIT_TEXT }, 18 },
	{ { MEMBER(struct report_row, per_second), "EXITS/S", UNIT_RATE }, 8 },
	{ { MEMBER(struct report_row, mean_ns), "MEAN", UNIT_DURATION, IF_TIMED }, 9 },
	{ { MEMBER(struct report_row, p99_ns), "P99", UNIT_DURATION, IF_TIMED }, 9 },
	{ { MEMBER(struct report_row, max_ns), "MAX", UNIT_DURATION, IF_TIMED }, 9 },
	{ { MEMBER(struct report_row, total_ns), "TIME", UNIT_DURATION, IF_TIMED }, 9 },
};

/* Takes the first column's place while a VM is open. */
static const struct column vcpu_column = { MEMBER(struct report_row, owner.vcpu), "VCPU",
					   UNIT_NUMBER };

#define NR_COLUMNS ((int)G_N_ELEMENTS(layout))
#define DEFAULT_SORT 3

struct screen {
	SCREEN *terminal;
	const struct sample *sample;
	int sort;
	bool reversed;
	GString *filter;
	bool typing;
	uint64_t open_pid; /* 0: the list of all VMs */
	int cursor, first_shown;
	char *warning; /* the latest, or NULL */
	uint64_t cursor_pid; /* as drawn, which is what the user picks */
};

static const struct column *column_at(const struct screen *screen, int index)
{
	return screen->open_pid && !index ? &vcpu_column : &layout[index].column;
}

/* An exit that has not ended is the row's longest, once it has outlasted those that have. */
static bool shows_open_exit(const struct column *column, const struct report_row *row)
{
	return column->member.offset == offsetof(struct report_row, max_ns) &&
	       row->open_ns > row->max_ns;
}

static double cell_rank(const struct column *column, const struct report_row *row)
{
	return shows_open_exit(column, row) ? (double)row->open_ns
					    : cell_number(cell_get(column, row));
}

static char *cell_text(const struct column *column, const struct report_row *row)
{
	if (shows_open_exit(column, row))
		return g_strconcat(">", duration_text(row->open_ns).text, NULL);
	if (column->unit == UNIT_RATE)
		return g_strdup_printf("%.0f", cell_number(cell_get(column, row)));
	return cell_display_text(column, row);
}

static int compare_rows(const void *left, const void *right, void *data)
{
	const struct screen *screen = data;
	const struct column *column = column_at(screen, screen->sort);
	const struct report_row *first = *(void *const *)left, *second = *(void *const *)right;
	struct cell a = cell_get(column, first), b = cell_get(column, second);
	int order = COMPARE(cell_rank(column, second), cell_rank(column, first));

	/* A stuck VM has a rate of 0, which would put it off the screen. */
	if (first->stuck != second->stuck)
		return second->stuck - first->stuck;
	if (column->unit == UNIT_TEXT)
		order = g_strcmp0(cell_is_known(a) ? a.text : NULL,
				  cell_is_known(b) ? b.text : NULL);
	return screen->reversed ? -order : order;
}

static bool matches(const struct screen *screen, const struct report_row *row)
{
	const char *vm = row->owner.vm;
	uint64_t pid = row->owner.pid.value;
	g_autofree char *text = g_strdup_printf("%" PRIu64 " %s %s", pid, vm ? vm : "", row->name);

	return (!screen->open_pid || pid == screen->open_pid) &&
	       strcasestr(text, screen->filter->str);
}

static GPtrArray *visible_rows(struct screen *screen)
{
	const struct report_result *report =
		screen->open_pid ? screen->sample->by_vcpu : screen->sample->by_vm;
	GPtrArray *rows = g_ptr_array_new();

	for (unsigned int i = 0; report && i < report->common.rows->len; i++)
		if (matches(screen, row_at(report->common.rows, i)))
			g_ptr_array_add(rows, (void *)row_at(report->common.rows, i));
	g_ptr_array_sort_with_data(rows, compare_rows, screen);
	return rows;
}

static const struct report_row *visible_row(const GPtrArray *rows, unsigned int index)
{
	return rows->pdata[index];
}

/* Cuts safe text to `width` columns. Returns how many it then takes. */
static int clip(char *text, int width)
{
	while (*text && text_width(text) > width)
		*g_utf8_prev_char(text + strlen(text)) = '\0';
	return text_width(text);
}

static G_GNUC_PRINTF(2, 3) void draw_line(int y, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	clip(text, COLS - 1);
	mvaddstr(y, 0, text);
}

/* The titles, if `row` is NULL. */
static void draw_row(const struct screen *screen, int y, const struct report_row *row, attr_t look)
{
	attrset(look);
	mvhline(y, 0, ' ' | look, COLS);
	for (int i = 0, x = 0; i < NR_COLUMNS && x + layout[i].width <= COLS; i++) {
		const struct column *column = column_at(screen, i);
		const char *mark = i != screen->sort ? "" : screen->reversed ? "^" : "*";
		g_autofree char *text =
			row ? cell_text(column, row) : g_strconcat(column->title, mark, NULL);
		int slack = layout[i].width - clip(text, layout[i].width);

		mvaddstr(y, column->unit == UNIT_TEXT ? x : x + slack, text);
		x += layout[i].width + 1;
	}
	attrset(A_NORMAL);
}

static void draw_heading(const struct screen *screen, const GPtrArray *rows)
{
	const struct report_result *report = screen->sample->by_vm;
	const struct loss_summary *lost = report ? &report->common.lost : NULL;
	g_autofree char *scope = screen->open_pid
					 ? g_strdup_printf("pid %" PRIu64, screen->open_pid)
					 : g_strdup("all VMs");
	g_autofree char *unseen = NULL;
	double rate = 0;

	if (!lost) {
		draw_line(0, "lttng-kvm top: waiting for the first interval");
		return;
	}
	for (guint i = 0; i < rows->len; i++)
		rate += visible_row(rows, i)->per_second;
	if (report->unseen)
		unseen = g_strdup_printf(", %" PRIu64 " unseen", report->unseen);
	draw_line(0,
		  "lttng-kvm top: %s, %.0f exits/s%s; %slost %" PRIu64 " events, %" PRIu64
		  " packets",
		  scope, rate, unseen ? unseen : "", lost->gaps ? "a gap in recording; " : "",
		  lost->events, lost->packets);
}

static void draw_stuck(const GArray *open_exits)
{
	g_autofree char *others = NULL;
	const struct listed_vcpu *worst;
	unsigned int count = 0;

	for (unsigned int i = 0; open_exits && i < open_exits->len; i++)
		count += !g_array_index(open_exits, struct listed_vcpu, i).halt;
	if (!count)
		return;
	worst = row_at(open_exits, 0);
	if (count > 1)
		others = g_strdup_printf(", and %u more", count - 1);
	attrset(A_BOLD);
	draw_line(1, "Stuck in %s: vCPU %" PRId64 " of pid %" PRId64 ", in an exit of %s so far%s",
		  strcmp(worst->state, SCHEMA_STATE_VMM) ? "KVM" : "the VMM",
		  worst->owner.vcpu.value, worst->owner.pid.value,
		  duration_text(worst->open_ns).text, others ? others : "");
	attrset(A_NORMAL);
}

/* A warning is written over the screen, so all of it is drawn again, with the warning in place. */
static void take_warnings(struct screen *screen)
{
	g_autoptr(GPtrArray) warnings = warnings_take();

	if (!warnings->len)
		return;
	g_free(screen->warning);
	screen->warning = g_strdup(warnings->pdata[warnings->len - 1]);
	g_strdelimit(screen->warning, "\n", ' ');
	clearok(curscr, true);
}

static attr_t look_of(const struct report_row *row)
{
	if (row->stuck)
		return A_BOLD;
	return row->halt ? A_DIM : A_NORMAL;
}

void screen_draw(struct screen *screen)
{
	g_autoptr(GPtrArray) rows = visible_rows(screen);
	int count = (int)rows->len, room;

	take_warnings(screen);
	room = LINES - TITLE_LINE - (screen->warning ? 3 : 2);
	screen->cursor = MAX(MIN(screen->cursor, count - 1), 0);
	screen->first_shown = MAX(MIN(screen->first_shown, count - room), 0);
	screen->first_shown = CLAMP(screen->first_shown, screen->cursor - room + 1, screen->cursor);
	screen->cursor_pid = count ? visible_row(rows, screen->cursor)->owner.pid.value : 0;

	erase();
	draw_heading(screen, rows);
	if (screen->typing || screen->filter->len)
		draw_line(1, "Filter: %s%s", screen->filter->str, screen->typing ? "_" : "");
	else
		draw_stuck(screen->sample->open_exits);
	draw_row(screen, TITLE_LINE, NULL, A_BOLD | A_UNDERLINE);
	for (int y = 0, i = screen->first_shown; y < room && i < count; y++, i++)
		draw_row(screen, TITLE_LINE + 1 + y, rows->pdata[i],
			 (i == screen->cursor ? A_REVERSE : A_NORMAL) | look_of(rows->pdata[i]));
	if (room >= 0 && screen->warning)
		draw_line(LINES - 2, "Warning: %s", screen->warning);
	if (room >= 0)
		draw_line(LINES - 1, "q quit  s sort  r reverse  / filter  %s",
			  screen->open_pid ? "Esc back" : "Enter open VM");
	refresh();
}

static void type(struct screen *screen, int key)
{
	GString *filter = screen->filter;

	if (key == ESCAPE)
		g_string_truncate(filter, 0);
	else if ((key == KEY_BACKSPACE || key == DELETE || key == '\b') && filter->len)
		g_string_truncate(filter, filter->len - 1);
	else if (key >= ' ' && key < DELETE)
		g_string_append_c(filter, (char)key);
	screen->typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
}

static void act(struct screen *screen, int key)
{
	switch (key) {
	case 's':
	case '>':
		screen->sort = (screen->sort + 1) % NR_COLUMNS;
		break;
	case '<':
		screen->sort = (screen->sort + NR_COLUMNS - 1) % NR_COLUMNS;
		break;
	case 'r':
		screen->reversed = !screen->reversed;
		break;
	case '/':
		screen->typing = true;
		break;
	case KEY_UP:
	case KEY_PPAGE:
		screen->cursor -= key == KEY_UP ? 1 : LINES / 2;
		break;
	case KEY_DOWN:
	case KEY_NPAGE:
		screen->cursor += key == KEY_DOWN ? 1 : LINES / 2;
		break;
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
		if (!screen->open_pid) {
			screen->open_pid = screen->cursor_pid;
			screen->cursor = 0;
		}
		break;
	case ESCAPE:
	case KEY_LEFT:
		if (!screen->open_pid)
			g_string_truncate(screen->filter, 0);
		screen->open_pid = 0;
		break;
	default:
		break;
	}
}

bool screen_handle_key(struct screen *screen, int ms)
{
	int key;

	timeout(ms);
	key = getch();
	if (key == ERR)
		return true;
	if (screen->typing)
		type(screen, key);
	else if (key == 'q')
		return false;
	else
		act(screen, key);
	screen_draw(screen);
	return true;
}

struct screen *screen_open(const struct sample *sample, GError **err)
{
	struct screen *screen;
	SCREEN *terminal;

	(void)setlocale(LC_CTYPE, "");
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal) {
		error_put(err, "can't draw on this kind of terminal: set TERM, or use --batch");
		return NULL;
	}
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(50);
	curs_set(0);
	screen = g_new0(struct screen, 1);
	screen->terminal = terminal;
	screen->sample = sample;
	screen->sort = DEFAULT_SORT;
	screen->filter = g_string_new(NULL);
	screen_draw(screen);
	return screen;
}

void screen_close(struct screen *screen)
{
	endwin();
	delscreen(screen->terminal);
	g_string_free(screen->filter, true);
	g_free(screen->warning);
	g_free(screen);
}
