# SPDX-License-Identifier: GPL-2.0-only
"""Tables of names, worked out by the C compiler from the kernel's own text."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

PROGRAM = """
struct row { unsigned long long id; const char *name; };
int printf(const char *, ...);
#define SHOW(number, ...) { struct row rows[] = { __VA_ARGS__ }; \\
    for (unsigned i = 0; i < sizeof(rows) / sizeof(*rows); i++) \\
        printf("%d %llu %s\\n", number, rows[i].id, rows[i].name); }
"""


def compile_tables(tables: Sequence[str], headers: Sequence[Path] = ()) -> list[dict[int, str]]:
    """Evaluate lists of `{ id, "name" }`. As in the kernel, an id's first name wins.

    Only the headers' macros are taken, so they may be another architecture's.
    """
    macros = [macro for header in headers
              for macro in re.findall(r"^# *define(?:.*\\\n)*.*", header.read_text(), re.M)]
    source = "\n".join([
        *(re.sub(r"/\*.*?(\*/|$)", "", macro, flags=re.S) for macro in macros), PROGRAM,
        "int main(void) {", *(f"SHOW({i}, {table})" for i, table in enumerate(tables)), "}"])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", "-w", "-DUL(x)=x##UL", "-x", "c", "-o", f"{folder}/tables", "-"],
                       input=source, text=True, check=True)
        printed = subprocess.check_output([f"{folder}/tables"], text=True)
    found: list[dict[int, str]] = [{} for _ in tables]
    for number, value, name in (line.split(" ", 2) for line in printed.splitlines()):
        found[int(number)].setdefault(int(value), name)
    return found


def printed_tables(print_format: str) -> list[str]:
    """The lists in a print format, less the rows whose ids the kernel left as identifiers."""
    row = r'\{([^{}"]+),\s*((?:"[^"]*"\s*)+)\}'
    lists = [[f"{{{value}, {name}}}" for value, name in re.findall(row, match[0])
              if not re.search(r"\b[A-Za-z_]", value)]
             for match in re.finditer(rf"(?:{row}\s*,?\s*)+", print_format)]
    return [", ".join(rows) for rows in lists if rows]
