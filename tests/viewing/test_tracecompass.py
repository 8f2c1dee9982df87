# SPDX-License-Identifier: GPL-2.0-only
"""The XML analysis refers only to what it defines, and to what real traces hold."""

import re
import subprocess
from xml.etree import ElementTree

from viewing import TREE

ROOT = ElementTree.parse(TREE / "share/tracecompass/lttng-kvm.xml").getroot()


def values(root, path, attribute):
    return {element.get(attribute) for element in root.iterfind(path)} - {None}


def parts(root, path, attribute, separator):
    return {part for value in values(root, path, attribute) for part in value.split(separator)}


def fields_read(element):
    return values(element, ".//*[@type='eventField']", "value") | {
        field for name in values(element, ".//*[@type='location']", "value")
        for field in fields_read(ROOT.find(f".//location[@id='{name}']"))}


def test_every_reference_is_defined_and_every_definition_used():
    assert values(ROOT, ".//analysis", "id") <= values(ROOT, "pattern", "id")
    for pattern in ROOT.iter("pattern"):
        assert parts(pattern, ".//transition", "action", ":") == values(pattern, ".//action", "id")
        assert values(pattern, ".//transition", "cond") == values(pattern, ".//test", "id")
        assert values(pattern, ".//transition", "target") == values(pattern, ".//state", "id")
        assert values(pattern, ".//*[@type='location']", "value") == values(
            pattern, "location", "id")


def test_the_views_draw_attributes_that_are_written():
    written = values(ROOT, ".//stateAttribute[@type='constant']", "value")
    assert parts(ROOT, ".//entry", "path", "/") - {"*"} == {"VMs", "Exits"} <= written
    assert values(ROOT, ".//entry/name", "value") <= written


def test_a_real_trace_has_the_events_and_fields_that_it_reads(recorded):
    metadata = subprocess.run(["babeltrace2", "-o", "ctf-metadata", recorded / "kernel"],
                              check=True, capture_output=True, text=True).stdout
    declared = {name: {"timestamp", *re.findall(r"\b_(\w+)(?:\[\w+\])?;", body)} for name, body
                in re.findall(r'^event \{\s*name = "(\w+)";(.*?)^\};', metadata, re.M | re.S)}
    handled = set()
    for pattern in ROOT.iter("pattern"):
        for transition in pattern.iter("transition"):
            for event in declared.keys() & transition.get("event").split("|"):
                handled.add(event.rpartition("_")[2])
                for action in transition.get("action").split(":"):
                    read = fields_read(pattern.find(f".//action[@id='{action}']"))
                    assert read <= declared[event]
    assert handled == {"entry", "exit", "span", "gap"}
    # Trace Compass refuses a whole trace for one enumeration value that a Java long can't hold.
    labels = re.findall(r'^\s*"[^"]*" = (?:\d+ \.\.\. )?(\d+),', metadata, re.M)
    assert max(map(int, labels)) < 2**63
