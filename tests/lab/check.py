# SPDX-License-Identifier: GPL-2.0-only
"""`make check`: run the tests on each of some targets, and print one total."""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from .cache import TREE, say
from .targets import TARGETS


def pytest(*arguments: str) -> Counter[str]:
    """Count outcomes. A run that went wrong without failing a test counts as one failure."""
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        status = subprocess.call([sys.executable, "-m", "pytest", "--durations=5",
                                  f"--junitxml={report}", *arguments], cwd=TREE)
        for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
            tags = {child.tag for child in case}
            counts["failed" if tags & {"failure", "error"} else
                   "skipped" if "skipped" in tags else "passed"] += 1
    if status and not counts["failed"]:
        counts["failed"] = 1
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(prog="make check", description=__doc__)
    parser.add_argument("targets", nargs="+", choices=TARGETS)
    targets = parser.parse_args().targets
    total: Counter[str] = Counter()
    if "amd" in targets:
        say("the tests outside tests/vm")
        total += pytest("--ignore=tests/vm")
    for target in targets:
        say(f"tests/vm on {target}")
        # Outside pytest, which would hide the progress of these long steps.
        if subprocess.call([TREE / "tests/lab/run", "--target", target, "--prepare"]):
            total["failed"] += 1
        else:
            total += pytest("tests/vm", "--target", target)
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return bool(total["failed"])


if __name__ == "__main__":
    sys.exit(main())
