// SPDX-License-Identifier: GPL-2.0-only
#include "host/live/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "host/facts.h"
#include "host/host.h"
#include "host/live/throttled.h"
#include "host/signals.h"

#define READ_SIZE (256 << 10)
#define MAX_SAMPLE_MIB 1024
#define NS_PER_MS 1000000
#define MS_PER_HOUR 3600000

struct meter {
	int fd;
	GByteArray *bytes;
	struct reading *before;
	struct throttled *throttled;
	gint64 read_at;
	int32_t gap_error;
	bool overflowed;
};

static bool refuse_old_module(GError **err)
{
	return error_set(err,
			 "the loaded module is too old to keep statistics. Install version " VERSION
			 " of it, as with 'scripts/install'. Then, once nothing is being traced: "
			 "sudo rmmod " HOST_MODULE " && sudo modprobe " HOST_MODULE);
}

static bool open_device(struct meter *meter, GError **err)
{
	if (!host_load_module(err))
		return false;
	meter->fd = TEMP_FAILURE_RETRY(open(FACTS_DEVICE, O_RDONLY | O_CLOEXEC));
	if (meter->fd >= 0)
		return true;
	if (errno == EACCES)
		return error_set(err, "can't read " FACTS_DEVICE
				      ": run this as root, or as a member of the tracing group");
	if (errno == EBUSY)
		return error_set(err,
				 "the statistics have %d readers already, which is the limit; "
				 "'sudo fuser -v " FACTS_DEVICE "' lists them",
				 LKVM_STATS_MAX_READERS);
	error_put(err, "can't open " FACTS_DEVICE ": %s", g_strerror(errno));
	if (!host_has_device()) {
		g_clear_error(err);
		refuse_old_module(err);
	}
	return false;
}

static bool read_sample(struct meter *meter, GError **err)
{
	GByteArray *bytes = meter->bytes;
	unsigned int size = 0;
	ssize_t length;

	do {
		if (size > MAX_SAMPLE_MIB << 20)
			return error_set(err, "the module's statistics pass the limit of %d MiB",
					 MAX_SAMPLE_MIB);
		g_byte_array_set_size(bytes, size + READ_SIZE);
		length = TEMP_FAILURE_RETRY(read(meter->fd, bytes->data + size, READ_SIZE));
		size += MAX(length, 0);
	} while (length > 0);
	/* What the kernel says of a device that has no read(). */
	if (length && errno == EINVAL)
		return refuse_old_module(err);
	if (length)
		return error_set(err, "can't read " FACTS_DEVICE ": %s", g_strerror(errno));
	g_byte_array_set_size(bytes, size);
	return true;
}

/* Once for each stretch of trouble. */
static void warn_of_trouble(struct meter *meter, const struct lkvm_stats_head *head)
{
	if (head->gap_error == -EBUSY && meter->gap_error != -EBUSY)
		warning("a BPF program on a KVM tracepoint may be hiding exits; see 'lttng-kvm doctor'");
	else if (head->gap_error && head->gap_error != meter->gap_error)
		warning("the module may be missing exits: %s; see 'lttng-kvm doctor'",
			g_strerror(ABS(head->gap_error)));
	if (head->overflow_exits && !meter->overflowed)
		warning("the module's table, which holds up to %u vCPUs, has no room for some. Their exits are only counted, as overflow",
			head->max_vcpus);
	meter->gap_error = head->gap_error;
	meter->overflowed = head->overflow_exits;
}

static struct reading *parse(const struct meter *meter, GError **err)
{
	return reading_parse(meter->bytes->data, meter->bytes->len, err);
}

struct reading *meter_read(struct meter *meter, GError **err)
{
	struct reading *interval, *total;

	meter->read_at = g_get_monotonic_time();
	total = read_sample(meter, err) ? parse(meter, err) : NULL;
	if (!total)
		return NULL;
	interval = parse(meter, NULL);
	reading_subtract(interval, meter->before ? meter->before : total);
	reading_destroy(meter->before);
	meter->before = total;
	throttled_fill(meter->throttled, interval);
	warn_of_trouble(meter, &interval->head);
	return interval;
}

struct meter *meter_open(GError **err)
{
	struct meter *meter = g_new(struct meter, 1);
	g_autoptr(reading_t) first = NULL;

	*meter = (struct meter){
		.fd = -1,
		.bytes = g_byte_array_new(),
		.throttled = throttled_create(),
	};
	first = open_device(meter, err) ? meter_read(meter, err) : NULL;
	/* The first read is the slowest to reach its sample, and would shorten the interval. */
	meter->read_at = g_get_monotonic_time();
	if (first)
		return meter;
	meter_close(meter);
	return NULL;
}

void meter_close(struct meter *meter)
{
	if (meter->fd >= 0)
		close(meter->fd);
	g_byte_array_unref(meter->bytes);
	reading_destroy(meter->before);
	throttled_destroy(meter->throttled);
	g_free(meter);
}

int interval_ms_left(gint64 began, uint64_t interval_ns)
{
	uint64_t passed = (g_get_monotonic_time() - began) * 1000;

	return passed < interval_ns
		       ? (int)MIN((interval_ns - passed - 1) / NS_PER_MS + 1, MS_PER_HOUR)
		       : 0;
}

int meter_ms_left(const struct meter *meter, uint64_t interval_ns)
{
	return interval_ms_left(meter->read_at, interval_ns);
}

bool meter_wait(const struct meter *meter, uint64_t interval_ns)
{
	do {
		if (signals_wait(meter_ms_left(meter, interval_ns)))
			return false;
	} while (meter_ms_left(meter, interval_ns));
	return true;
}
