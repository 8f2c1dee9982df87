# SPDX-License-Identifier: GPL-2.0-only
"""Results, printed as the Markdown tables of docs/performance.md."""

from typing import NamedTuple, Sequence


class Ratio(NamedTuple):
    what: str
    value: float
    limit: float
    unit: str

    @property
    def is_met(self) -> bool:
        return self.value <= self.limit


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(heading, *rows)]
    print()
    for row in (heading, ["-" * width for width in widths], *rows):
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths)), "|",
              flush=True)


def print_ratios(ratios: Sequence[Ratio]) -> None:
    print_table(["What", "Measured", "At most", "Unit", "Met"], [
        [ratio.what, f"{ratio.value:.3g}", f"{ratio.limit:g}", ratio.unit,
         "yes" if ratio.is_met else "NO"] for ratio in ratios])
