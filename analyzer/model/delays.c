// SPDX-License-Identifier: GPL-2.0-only
#include "model/delays.h"

#include "model/waits.h"

void delay_clear(struct delay *delay)
{
	if (!delay->thread)
		return;
	for (struct delay **link = &delay->thread->delays; *link; link = &(*link)->next) {
		if (*link == delay) {
			*link = delay->next;
			break;
		}
	}
	blame_unref(delay->blame);
	*delay = (struct delay){};
}

void delay_begin(struct delay *delay, const struct vcpu *vcpu, int64_t begin)
{
	struct thread *thread = vcpu->thread;

	delay_clear(delay);
	*delay = (struct delay){ .begin = begin, .thread = thread, .next = thread->delays };
	thread->delays = delay;
}

void delay_fork(struct delay *delay, const struct delay *from)
{
	delay_begin(delay, from->thread->vcpu, from->begin);
	memcpy(delay->spent, from->spent, sizeof(delay->spent));
	delay->blame = from->blame ? blame_ref(from->blame) : NULL;
}

void delays_charge(struct thread *thread, int64_t begin, int64_t end)
{
	for (struct delay *delay = thread->delays; delay; delay = delay->next) {
		if (delay->begin >= end)
			continue;
		delay->spent[thread->state] += end - MAX(begin, delay->begin);
		if (thread->state != STATE_PREEMPTED || !thread->wait)
			continue;
		if (!delay->blame)
			delay->blame = blame_create();
		wait_claim(thread->wait, delay->blame, MAX(begin, delay->begin));
	}
}

uint64_t delay_settle(struct delay *delay, int64_t end)
{
	uint64_t whole = MAX(end - delay->begin, 0), charged = 0;

	for (int state = 0; state < NR_STATES; state++)
		charged += delay->spent[state];
	delay->spent[STATE_UNKNOWN] += whole - MIN(charged, whole);
	return MAX(whole, charged);
}
