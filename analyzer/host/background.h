/* SPDX-License-Identifier: GPL-2.0-only */
/* A call that may block for good, made in a thread so that its caller need not. */
#ifndef LTTNG_KVM_HOST_BACKGROUND_H
#define LTTNG_KVM_HOST_BACKGROUND_H

#include <glib.h>
#include <stdbool.h>

/* Returns text for the caller to free, or NULL. It may outlive whatever `argument` points to. */
typedef char *background_fn(void *argument);

struct background;

struct background *background_start(background_fn *call, void *argument);
/* Waits for up to `ms`. True once the call has returned. */
bool background_wait(struct background *job, int ms);
/* What the call returned, or NULL until a wait has seen it return. It lives as long as the job. */
const char *background_text(const struct background *job);
/* Doesn't wait. */
void background_destroy(struct background *job);

#endif
