# SPDX-License-Identifier: GPL-2.0-only
# Each file in mk/ holds the targets of one job.

VERSION := $(shell cat VERSION)
BUILD ?= build
PYTHON ?= /usr/bin/python3

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean

all: modules tools

include $(sort $(wildcard mk/*.mk))

clean: clean-modules
	rm -rf $(BUILD)
