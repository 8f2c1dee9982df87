# SPDX-License-Identifier: GPL-2.0-only
"""lttng-kvm metrics and record --stats. Every server and client is on the lab host's loopback."""

import json
import re
import urllib.parse

import pytest

from cli_support import AS_MEMBER, AS_NOBODY, QEMU_X86, analyze, counts, running
from host_causes import SPINNER, hog, quota
from lab.cache import TREE
from lab.exposition import Exposition
from lab.prometheus import program, promtool
from planting import findings, record

pytestmark = pytest.mark.target(*QEMU_X86)

READY = "Ctrl-C stops"
SERVE = "lttng-kvm metrics --listen 9865"
GUEST = "kvm-guest --vcpus 2 --cpuid 31 --port-write 11 --msr-read 5"
GET = "busybox wget -qO-"
PAGE = "http://127.0.0.1:9865/metrics"


def scrape(host, until="."):
    host.wait_until(f"{GET} --header 'Accept: application/openmetrics-text' {PAGE} >/tmp/page && "
                    f"grep -q '{until}' /tmp/page")
    return Exposition(host.read("/tmp/page"))


def run_named(host, name, cpus="0-1"):
    """The guest is so quick that it could end before any census has read its name."""
    return json.loads(host.run(f"""set -e; rm -rf /tmp/named; mkdir /tmp/named
        taskset -c {cpus} {GUEST} -name {name} --sync /tmp/named &
        until [ -e /tmp/named/ready.0 ]; do kill -0 $!; sleep 0.02; done
        cat /dev/lttng-kvm >/dev/null
        touch /tmp/named/go.{{0,1}}
        wait $!""").stdout)


def test_it_serves_the_guests_own_counts_on_loopback_with_no_daemon(host):
    host.stop_sessiond()
    with running(host, SERVE, READY) as server:
        guest = run_named(host, "web01")
        seen = scrape(host, until="^lttng_kvm_vcpus.* 0$")
        promtool("check", "metrics", text=host.run(f"{GET} {PAGE}").stdout)
        listening = host.run("awk '$4 == \"0A\" { print $2 }' /proc/net/tcp*").stdout
        second = host.run(SERVE, check=False)
        server.signal("TERM")
        server.wait()
    host.start_sessiond()
    assert listening == f"0100007F:{9865:X}\n"
    assert second.status == 1 and "Address already in use" in second.stderr
    for reason, count in guest["exits"].items():
        assert sum(seen.values("exits_total", vm="web01", pid=guest["pid"], reason=reason)) == count
    assert sum(seen.values("exit_duration_seconds_count")) == sum(seen.values("exits_total"))
    assert sum(seen.values("exit_duration_seconds_sum")) == pytest.approx(
        sum(seen.values("exit_time_seconds_total")))


def test_no_counter_goes_back_and_a_stopped_vm_shows_its_open_exit(host):
    with running(host, SERVE, READY), \
            running(host, f"{GUEST} --until /tmp/never --pause-ms 20") as vm:
        pages = [scrape(host, until="cpuid") for _ in range(3)]
        vm.signal("STOP")
        pages.append(scrape(host, until=r"^lttng_kvm_oldest_open.* [1-9][0-9]*\."))
        vm.signal("KILL")
        pages.append(scrape(host, until="^lttng_kvm_vcpus.* 0$"))
    totals = [{(each.name, *each.labels.values()): each.value for each in page.samples
               if each.name.endswith(("_total", "_bucket", "_sum"))} for page in pages]
    for before, after in zip(totals, totals[1:]):
        assert all(after[series] >= value for series, value in before.items())
    assert [page.value("vcpus") for page in pages] == [2, 2, 2, 2, 0]


def test_one_interval_is_printed_for_root_and_the_tracing_group_alone(host):
    host.apply_udev_rule()
    with running(host, f"{GUEST} --until /tmp/never --pause-ms 20"):
        text = host.run(f"{AS_MEMBER} lttng-kvm metrics -d 2s").stdout
    promtool("check", "metrics", text=text)
    assert Exposition(text).value("observed_seconds_total") >= 2
    assert Exposition(text).value("exits_total", reason="cpuid") > 0
    refused = host.run(f"{AS_NOBODY} lttng-kvm metrics", check=False)
    assert (refused.status, refused.stdout) == (1, "") and "tracing group" in refused.stderr


@pytest.mark.target("amd")
def test_node_exporter_serves_the_file_which_goes_at_the_end(host):
    host.put(program("prometheus-node-exporter"), "/tmp/node-exporter")
    host.run("mkdir /tmp/textfiles; echo mine >/tmp/textfiles/other")
    refused = host.run("lttng-kvm metrics --textfile /tmp/textfiles/other", check=False)
    with running(host, "lttng-kvm metrics --textfile /tmp/textfiles/kvm.prom -d 200ms",
                 READY) as keeper, \
            running(host, "/tmp/node-exporter --web.listen-address=127.0.0.1:9865 "
                    "--collector.disable-defaults --collector.textfile "
                    "--collector.textfile.directory=/tmp/textfiles", "Listening on"):
        run_named(host, "web01")
        host.wait_until("grep -q '^lttng_kvm_vcpus.* 0$' /tmp/textfiles/kvm.prom")
        page = host.run(f"{GET} {PAGE}").stdout
        keeper.signal("TERM")
        keeper.wait()
    assert re.search(r'^lttng_kvm_exits_total\{.*reason="cpuid".*"web01"\} 62$', page, re.M)
    assert "\nnode_textfile_scrape_error 0\n" in page
    assert refused.status == 1 and "something other than our metrics" in refused.stderr
    assert host.run("cat /tmp/textfiles/*; rm -r /tmp/{textfiles,node-exporter}").stdout == "mine\n"


@pytest.mark.target("amd")
def test_prometheus_scrapes_it_and_a_hog_fires_the_alert(host):
    """The rules are the shipped ones, with seconds for minutes."""
    def query(expression):
        return f"{GET} http://127.0.0.1:9090/api/v1/query?query={urllib.parse.quote(expression)}"

    def result(expression):
        return json.loads(host.run(query(expression)).stdout)["data"]["result"]

    def wait_for(expression, text):
        """From CPU 0: on a slow kernel, asking would itself steal a tenth of the guest's CPU."""
        host.run(f"taskset -pc 0 $$; until {query(expression)} | grep -q {text}\n"
                 "do sleep 0.5; done")

    stolen = 'ALERTS{alertname="KvmCpuStolen",vm="web01"}'
    host.put(program("prometheus"), "/tmp/prometheus/prometheus")
    rules = (TREE / "share/alerts.yml").read_text()
    host.write("/tmp/prometheus/alerts.yml",
               re.sub(r"for: \d+m", "for: 2s", rules.replace("[5m]", "[8s]")))
    host.write("/tmp/prometheus/prometheus.yml", json.dumps({
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": ["alerts.yml"],
        "scrape_configs": [{"job_name": "kvm",
                            "static_configs": [{"targets": ["127.0.0.1:9865"]}]}]}))
    with running(host, f"taskset -c 0 {SERVE}", READY), \
            running(host, "cd /tmp/prometheus; exec taskset -c 0 ./prometheus "
                    "--config.file=prometheus.yml --storage.tsdb.path=data "
                    "--web.listen-address=127.0.0.1:9090", "ready to receive"), \
            running(host, f"{SPINNER} --pin 1 -name web01"):
        guest = run_named(host, "counted", cpus="0")
        wait_for("lttng_kvm_vcpus == 0", "counted")
        [cpuid] = result('lttng_kvm_exits_total{vm="counted",reason="cpuid"}')
        [p99] = result('histogram_quantile(0.99, '
                       'lttng_kvm_exit_duration_seconds_bucket{vm="counted",halt="false"})')
        calm = 'lttng_kvm:vcpu_time:ratio{vm="web01",state="stolen"} < 0.1'
        wait_for(f"({calm}) unless on () {stolen}", "web01")
        with hog(host, cpu=1):
            wait_for(stolen, "firing")
        groups = json.loads(host.run(f"{GET} http://127.0.0.1:9090/api/v1/rules").stdout)
    host.run("rm -r /tmp/prometheus")
    assert int(cpuid["value"][1]) == guest["exits"]["cpuid"] and float(p99["value"][1]) > 0
    assert {rule["health"] for rule in groups["data"]["groups"][0]["rules"]} == {"ok"}


def test_a_trace_of_statistics_has_only_its_own_time_beside_a_monitor(host, tmp_path):
    host.run("rm -rf /tmp/rounds /tmp/stats; mkdir /tmp/rounds")
    with running(host, SERVE, READY), \
            running(host, f"{GUEST} --rounds 2 --sync /tmp/rounds -name old"):
        host.run("touch /tmp/rounds/go.0")
        host.wait_until("test -e /tmp/rounds/ready.1")
        with running(host, "lttng-kvm record --stats -o /tmp/stats", READY) as recorder:
            host.run("touch /tmp/rounds/go.1")
            run_named(host, "young")
            host.wait_until("test -e /tmp/rounds/ready.2")
            recorder.signal("INT")
            said = recorder.wait().stderr
    report = analyze("report", host.get("/tmp/stats", tmp_path), "--by", "vm")
    assert report["complete"] and f"Recorded {sum(r['count'] for r in report['rows'])} " in said
    for name in "old", "young":
        assert counts(report["rows"], ["cpuid", "msr"], vm=name) == {"cpuid": 62, "msr": 10}


def test_explain_tells_a_quota_from_a_hog_by_statistics(host, tmp_path):
    with quota(host) as procs, running(host, f"{SPINNER} --pin 1 -name crowded"), \
            running(host, f"echo $$ >{procs}; exec {SPINNER} --pin 0 -name limited"), \
            hog(host, cpu=1):
        trace = record(host, tmp_path / "both", "-d 3s --stats")
    assert {(each["vm"], each["rule"]) for each in findings(trace)[:2]} == {
        ("limited", "cpu-quota"), ("crowded", "cpu-contention")}
