/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands' descriptions, as help, a man page and bash completion, on standard output. */
#ifndef LTTNG_KVM_CLI_MANUAL_H
#define LTTNG_KVM_CLI_MANUAL_H

#include "cli/command.h"

void manual_help(void);
void manual_command_help(const struct command *command);
void manual_man_page(void);
void manual_bash_completion(void);

#endif
