# SPDX-License-Identifier: GPL-2.0-only
"""`make fuzz`. Arguments: the fuzzers' folder, seconds for each, and which ones if not all."""

import subprocess
import sys
import tempfile
from pathlib import Path

from . import FUZZERS, prepare


def main() -> int:
    build, seconds = Path(sys.argv[1]).resolve(), sys.argv[2]
    for name in sys.argv[3:] or FUZZERS:
        corpus = build / f"corpus-{name}"
        corpus.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            for number, seed in enumerate(prepare(Path(folder))[name]):
                (corpus / f"seed-{number}").write_bytes(seed)
            if subprocess.call([build / f"fuzz-{name}", f"-max_total_time={seconds}", "-timeout=25",
                                "-close_fd_mask=2", f"-artifact_prefix={build}/", corpus],
                               cwd=folder):
                return 1
    return 0


sys.exit(main())
