# SPDX-License-Identifier: GPL-2.0-only
"""Running the tools, and the inputs that several tests share."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

TREE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LTTNG_KVM_BUILD", TREE / "build"))
FIXTURES = sorted(path.parent for path in TREE.glob("tests/fixtures/*/guest.json"))
CPUID, HLT, IO = 114, 120, 123

# Bytes in a trace, and the text that they must be shown as. A process's name has 15 bytes.
HOSTILE = {
    b"</script><img>": "</script><img>",
    b"<!--<script>": "<!--<script>",
    b"=1+1": "=1+1",
    b'"\\\x1b[2J\n\xff': '"\\\\x1b[2J\\x0a\\xff',
}
HOSTILE_REASON = "</script><img src=x>"


def run(*args: object, status: int = 0,
        program: str = "lttng-kvm") -> "subprocess.CompletedProcess[str]":
    result = subprocess.run([str(BUILD / program), *map(str, args)], timeout=600,
                            capture_output=True, encoding="utf-8")
    assert result.returncode == status, result.stderr
    return result


def rows(*args: object) -> Any:
    return json.loads(run(*args, "--format", "json").stdout)["rows"]


def export(*args: object) -> Any:
    return json.loads(run("export", *args, "-o", "-").stdout)


def events(document: Any, category: str) -> list[Any]:
    return [event for event in document["traceEvents"] if event.get("cat") == category]
