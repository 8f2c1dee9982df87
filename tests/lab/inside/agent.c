// SPDX-License-Identifier: GPL-2.0-only
/*
 * Process 1 of an emulated host: runs the lab's commands.
 *
 * Requests and replies are lines on a serial port, which is slow, so commands, input and output
 * pass through the start of a disk that both sides can see.
 *
 *   S COMMAND_BYTES INPUT_BYTES   start a job      -> JOB PID
 *   W JOB                         wait for it      -> STATUS STDOUT_BYTES STDERR_BYTES
 *   P JOB                         do not wait      -> the same, STATUS being -1 while it runs
 *
 * An empty line cuts a wait short.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define MAX_JOBS 1024

static struct job {
	pid_t pid; /* 0 in a free slot */
	int status;
	int out, err;
} jobs[MAX_JOBS];

static const char *disk_path;
static int port;
static sigset_t no_signals;

static int must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

/* SIGCHLD is blocked except in ppoll(), so this never races with the rest. */
static void reap(int signal)
{
	int status;
	pid_t pid;

	(void)signal;
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
			if (job->pid == pid && job->status < 0)
				job->status = WIFEXITED(status) ? WEXITSTATUS(status)
								: 128 + WTERMSIG(status);
}

/* Sleeps until a request arrives (1) or a child ends (0). */
static int await_request(void)
{
	struct pollfd request = { .fd = port, .events = POLLIN };

	return ppoll(&request, 1, NULL, &no_signals) > 0;
}

static off_t copy(int from, off_t offset, off_t length, int to)
{
	static char buffer[1 << 20];

	for (off_t left = length; left;) {
		int got = must(pread(from, buffer,
				     left < (off_t)sizeof(buffer) ? (size_t)left : sizeof(buffer),
				     offset + length - left),
			       "read");

		if (!got)
			return length - left;
		if (write(to, buffer, got) != got)
			err(1, "write");
		left -= got;
	}
	return length;
}

static int memory_file(void)
{
	int fd = must(memfd_create("job", MFD_CLOEXEC), "memfd_create");

	must(fcntl(fd, F_SETFL, O_APPEND), "fcntl");
	return fd;
}

/* The disk is opened anew each time, since its last close drops what the kernel cached of it. */
static void start(long command_bytes, long input_bytes)
{
	int disk = must(open(disk_path, O_RDONLY), disk_path);
	char *command = calloc(1, command_bytes + 1);
	int input = memory_file();
	struct job *job = jobs;

	while (job->pid)
		if (++job == jobs + MAX_JOBS)
			errx(1, "too many jobs that nobody waited for");
	if (!command || read(disk, command, command_bytes) != command_bytes)
		err(1, "reading a command");
	copy(disk, command_bytes, input_bytes, input);
	close(disk);
	lseek(input, 0, SEEK_SET);

	*job = (struct job){ .status = -1, .out = memory_file(), .err = memory_file() };
	job->pid = must(fork(), "fork");
	if (!job->pid) {
		setsid();
		sigprocmask(SIG_SETMASK, &no_signals, NULL);
		dup2(input, STDIN_FILENO);
		dup2(job->out, STDOUT_FILENO);
		dup2(job->err, STDERR_FILENO);
		execl("/bin/bash", "bash", "-c", command, (char *)NULL);
		err(127, "/bin/bash");
	}
	close(input);
	free(command);
	dprintf(port, "%td %d\n", job - jobs, job->pid);
}

static void report(struct job *job)
{
	int disk = must(open(disk_path, O_WRONLY), disk_path);
	off_t out = copy(job->out, 0, lseek(job->out, 0, SEEK_END), disk);
	off_t error = copy(job->err, 0, lseek(job->err, 0, SEEK_END), disk);

	must(fsync(disk), "fsync");
	close(disk);
	dprintf(port, "%d %ld %ld\n", job->status, (long)out, (long)error);
	if (job->status >= 0) {
		close(job->out);
		close(job->err);
		job->pid = 0;
	}
}

static void serve(void)
{
	char line[64] = "", *rest;
	long first;

	for (char *end = line; end < line + sizeof(line) - 1; end++) {
		while (!await_request())
			;
		if (read(port, end, 1) != 1)
			err(1, "reading a request");
		if (*end == '\n')
			break;
	}
	first = strtol(line + 1, &rest, 10);
	if (line[0] == 'S') {
		start(first, strtol(rest, NULL, 10));
	} else if (line[0] == 'W' || line[0] == 'P') {
		while (line[0] == 'W' && jobs[first].status < 0 && !await_request())
			;
		report(&jobs[first]);
	}
}

int main(int argc, char **argv)
{
	struct termios mode;
	sigset_t child;

	if (argc != 3)
		errx(2, "usage: agent PORT DISK");
	port = must(open(argv[1], O_RDWR | O_NOCTTY | O_CLOEXEC), argv[1]);
	disk_path = argv[2];
	if (!tcgetattr(port, &mode)) {
		cfmakeraw(&mode);
		cfsetspeed(&mode, B115200);
		mode.c_cflag |= CLOCAL;
		tcsetattr(port, TCSAFLUSH, &mode);
	}
	sigemptyset(&no_signals);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	signal(SIGCHLD, reap);

	dprintf(port, "0\n");
	for (;;)
		serve();
}
