# SPDX-License-Identifier: GPL-2.0-only
"""`make fuzz`. Arguments: the fuzzers' folder, seconds for each, and which ones if not all."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from . import FUZZERS, prepare


def coverage(program: Path, counts: Path, sources: list[str]) -> str:
    merged = counts.with_suffix(".merged")
    subprocess.run(["llvm-profdata", "merge", "-o", merged, counts], check=True)
    files = json.loads(subprocess.check_output(
        ["llvm-cov", "export", "-summary-only", f"-instr-profile={merged}", program, *sources]
    ))["data"][0]["files"]
    return "\n".join(
        f"  {os.path.relpath(file['filename']):34}" + ", ".join(
            "{covered:4} of {count:4} {kind}".format(kind=kind, **file["summary"][kind])
            for kind in ("lines", "branches"))
        for file in files if file["filename"].endswith(".c"))


def main() -> int:
    build, seconds = Path(sys.argv[1]).resolve(), sys.argv[2]
    names = sys.argv[3:] or list(FUZZERS)
    if unknown := set(names) - set(FUZZERS):
        sys.exit(f"fuzz: no fuzzer is named {min(unknown)}: there are {', '.join(FUZZERS)}")
    for name in names:
        program, corpus = build / f"fuzz-{name}", build / f"corpus-{name}"
        corpus.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            counts = Path(folder, "counts")
            for number, seed in enumerate(prepare(Path(folder))[name]):
                (corpus / f"seed-{number}").write_bytes(seed)
            if subprocess.call([program, f"-max_total_time={seconds}", "-timeout=25",
                                "-close_fd_mask=2", f"-artifact_prefix={build}/", corpus],
                               cwd=folder, env={**os.environ, "LLVM_PROFILE_FILE": str(counts)}):
                return 1
            print(f"fuzz: {name} found nothing in {seconds} s, and covered:\n"
                  f"{coverage(program, counts, FUZZERS[name])}", flush=True)
    return 0


sys.exit(main())
