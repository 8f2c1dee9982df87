/* SPDX-License-Identifier: GPL-2.0-only */
/* The live view: what is on the terminal, and the keys that change it. */
#ifndef LTTNG_KVM_VIEWS_SCREEN_H
#define LTTNG_KVM_VIEWS_SCREEN_H

#include "host/sampler.h"

struct screen;

/* `sample` may change between calls, but must outlive the screen. */
struct screen *screen_open(const struct sample *sample, GError **err);
void screen_close(struct screen *screen);
void screen_draw(struct screen *screen);
/* Waits up to `ms` for a key or a resize, and acts on it. False if it says to quit. */
bool screen_handle_key(struct screen *screen, int ms);

#endif
