#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Usage: decode.py TRACE. Names KVM's events' fields and VMs from the trace's rows alone."""

import sys
from collections import defaultdict
from typing import Any, Iterator

import bt2


def events() -> Iterator[tuple[str, dict[str, Any]]]:
    for message in bt2.TraceCollectionMessageIterator(sys.argv[1]):
        if isinstance(message, bt2._EventMessageConst):
            # len() first: Babeltrace 2.0 shows an empty string as the text it last held.
            yield message.event.name, {
                key: (str(value) if len(value) else "")
                if isinstance(value, bt2._StringFieldConst) else value
                for key, value in message.event.payload_field.items()}


tables: dict[str, dict[int, str]] = defaultdict(dict)
rules: dict[str, dict[str, Any]] = defaultdict(dict)
vms: dict[int, str] = {}
for name, row in events():  # Rows can come late, and more than once: collect them first.
    if name == "kvm_statedump_enum":
        tables[row["table"]][int(row["id"])] = row["symbol"]
    elif name == "kvm_statedump_enum_field":
        rules[row["event"]][str(row)] = row
    elif name == "kvm_statedump_vm" and row["name"]:
        vms[int(row["vm_pid"])] = row["name"]

for name, fields in events():
    words = []
    for rule in rules[name].values():
        if not rule["when_field"] or fields[rule["when_field"]] == rule["when_value"]:
            value = int(fields[rule["field"]]) >> int(rule["shift"]) & int(rule["mask"])
            symbols = [symbol for bits, symbol in tables[rule["table"]].items()
                       if (bits and value & bits == bits if rule["is_flags"] else value == bits)]
            words.append(f"{rule['part']}={'|'.join(symbols) or value}")
    if words:
        vm = vms.get(int(fields.get("vm_pid", 0)))
        print(name, *words, *([f"vm={vm!r}"] if vm else []))
