// SPDX-License-Identifier: GPL-2.0-only
/* Threads that take turns to run one vCPU, as in a VMM with a pool of workers. */
#include <err.h>
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "guest.h"

struct worker {
	struct pool *pool;
	sem_t turn;
	pid_t tid;
};

struct pool {
	int fd, error;
	uint64_t turns;
	sem_t done;
	struct worker workers[];
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static int run(int fd)
{
	return ioctl(fd, KVM_RUN, 0) ? errno : 0;
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	worker->tid = gettid();
	for (;;) {
		sem_post(&worker->pool->done);
		await(&worker->turn);
		worker->pool->error = run(worker->pool->fd);
	}
	return NULL;
}

void pool_start(struct vcpu *vcpu)
{
	struct pool *pool = calloc(1, sizeof(*pool) + options.pool * sizeof(*pool->workers));
	pthread_t thread;

	if (!pool)
		err(EXIT_FAILURE, "calloc");
	vcpu->pool = pool;
	pool->fd = vcpu->fd;
	sem_init(&pool->done, 0, 0);
	for (struct worker *each = pool->workers; each < pool->workers + options.pool; each++) {
		each->pool = pool;
		sem_init(&each->turn, 0, 0);
		errno = pthread_create(&thread, NULL, work, each);
		if (errno)
			err(EXIT_FAILURE, "pthread_create");
		await(&pool->done);
	}
}

int pool_run(struct vcpu *vcpu)
{
	struct pool *pool = vcpu->pool;

	if (!options.pool)
		return run(vcpu->fd);
	sem_post(&pool->workers[pool->turns++ % options.pool].turn);
	await(&pool->done);
	return pool->error;
}

void pool_print(FILE *out, const struct vcpu *vcpu)
{
	fprintf(out, "\"pool\": {\"turns\": %lu, \"tids\": [", vcpu->pool->turns);
	for (size_t i = 0; i < options.pool; i++)
		fprintf(out, "%s%d", i ? ", " : "", vcpu->pool->workers[i].tid);
	fputs("]},\n  ", out);
}
