# SPDX-License-Identifier: GPL-2.0-only
"""The table extractor, built in user space under the address and undefined-behaviour sanitizers."""
import random
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).resolve().parents[2]
U32, U64 = 2**32 - 1, 2**64 - 1
EXIT = (
    '"reason %s%s%s", (REC->isa == 1) ? __print_symbolic(REC->exit_reason & 0xffff, '
    '{ 48, "EPT_VIOLATION" }) : __print_symbolic(REC->exit_reason, { 0x80000001, "mmio" }, '
    '{ -1, "invalid" }, { 0x072, "cpuid" }), (REC->isa == 1 && REC->exit_reason & ~0xffff) ? " " '
    ': "", (REC->isa == 1) ? __print_flags(REC->exit_reason & ~0xffff, " ", '
    '{ 0x80000000, "FAILED_VMENTRY" }) : ""'
)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    program = tmp_path_factory.mktemp("unit") / "scan"
    # With 32 bits of address randomization, a PIE can land in gcc 12's sanitizer's memory.
    subprocess.run(
        ["gcc", "-g", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined",
         "-fno-sanitize-recover=all", "-no-pie", "-I", ROOT, "-o", program,
         ROOT / "tests/unit/scan.c", *sorted((ROOT / "tables").glob("*.c"))], check=True)

    def run(*formats):
        done = subprocess.run([program], input="\0".join(formats) + "\0", encoding="latin-1",
                              capture_output=True, timeout=300)
        assert (done.returncode, done.stderr) == (0, "")
        results, tables = [], []
        for kind, *v in (line.split("\t") for line in done.stdout.split("\n")[:-1]):
            if kind == "table":
                tables.append(SimpleNamespace(
                    name=v[0], bits=(v[1], int(v[2]), int(v[3])), is_flags=v[4] == "1",
                    when=v[5] and (v[5], "!=" if v[7] == "1" else "==", int(v[6])), rows={}))
            elif kind == "row":
                tables[-1].rows[int(v[0])] = v[1]
            else:
                results.append(SimpleNamespace(tables=tables, left_out=int(v[0])))
                tables = []
        assert len(results) == len(formats)
        return results
    return run


def test_an_exit_has_a_table_for_each_vendor_and_one_for_flags(scan):
    result, = scan(EXIT)
    assert result.left_out == 0
    assert [(t.bits, t.when, t.is_flags, t.rows) for t in result.tables] == [
        (("exit_reason", 0, 0xffff), ("isa", "==", 1), False, {48: "EPT_VIOLATION"}),
        (("exit_reason", 0, U32), ("isa", "!=", 1), False,
         {0x80000001: "mmio", U32: "invalid", 114: "cpuid"}),
        (("exit_reason", 0, 0xffff0000), ("isa", "==", 1), True, {0x80000000: "FAILED_VMENTRY"}),
    ]


@pytest.mark.parametrize("rows, expected, left_out", [
    ('{ 0x040 + 1, "DB excp" }', {0x41: "DB excp"}, 0),
    ('{ (1 << 0) | (1 << 3), "a" }', {9: "a"}, 0),
    ('{ (((0x1aUL))), "a" }', {0x1a: "a"}, 0),
    ('{ 0x20, "APIC_" "ID" }', {0x20: "APIC_ID"}, 0),
    ('{ 1, "a, \\"b\\" }) \\\\" }, { 2, "c", },', {1: 'a, "b" }) \\', 2: "c"}, 0),
    ('{ 1, "first" }, { 1, "second" }', {1: "first"}, 0),
    ('{ }, { 1, "a" }', {1: "a"}, 0),
    ('{ VDSO_CLOCKMODE_TSC, "tsc" }, { 1, "a" }', {1: "a"}, 1),
    ('{ sizeof(struct { int a, b; }), "x" }, { 1 << 32, "x" }, { 1, "a" }', {1: "a"}, 2),
    ('{ 99999999999999999999, "x" }, { 1 || 2, "x" }, { 09, "x" }, { 1, "a" }', {1: "a"}, 3),
    ('{ 2, "line\\n" }, { 3, "%s" }, { 1, "a" }' % ("x" * 128), {1: "a"}, 2),
    ('{ %s2%s, "x" }, { 1, "a" }' % ("(" * 5000, ")" * 5000), {1: "a"}, 1),
], ids=lambda value: str(value)[:24])
def test_a_row_that_is_not_understood_costs_only_itself(scan, rows, expected, left_out):
    result, = scan(f'"%s", __print_symbolic(REC->a, {rows})')
    assert ([t.rows for t in result.tables], result.left_out) == ([expected], left_out)


@pytest.mark.parametrize("selector, bits, minus_one", [
    ("REC->a8", ("a8", 0, 0xff), 0xff),
    ("REC->a64", ("a64", 0, U64), U64),
    ("(REC->dm >> 8 & 0x7)", ("dm", 8, 7), U32),
    ("((u32)REC->a64 & 0xff00) >> 8", ("a64", 8, 0xff), U64),
])
def test_masks_and_ids_are_cut_to_the_field(scan, selector, bits, minus_one):
    table, = scan(f'__print_symbolic({selector}, {{ -1, "a" }})')[0].tables
    assert (table.bits, table.rows) == (bits, {minus_one: "a"})


@pytest.mark.parametrize("call", [
    '__print_symbolic(REC->missing, { 1, "x" })',
    '__print_symbolic(REC->a + 1, { 1, "x" })',
    '__print_symbolic(REC->a[0], { 1, "x" })',
    '({ int local = 1; __print_symbolic(local, { 1, "x" }); })',
    'REC->a == 1 ? (REC->b == 2 ? __print_symbolic(REC->c, { 1, "x" }) : "") : ""',
])
def test_a_table_that_is_not_understood_costs_only_itself(scan, call):
    result, = scan(f'"%s %s", {call}, __print_symbolic(REC->good, {{ 1, "a" }})')
    assert [(t.bits[0], t.when) for t in result.tables] == [("good", "")]
    assert result.left_out == 1


def test_text_in_a_string_is_no_call(scan):
    assert scan('"__print_symbolic(REC->a, { 1, \\"x\\" })"')[0].tables == []


def test_one_name_never_stands_for_two_tables(scan):
    result, = scan(", ".join(f'__print_symbolic(REC->a, {{ {n}, "a" }})' for n in (1, 2, 1, 3)))
    assert [t.name for t in result.tables] == ["t", "t_2", "t", "t_3"]


def constant(rng, depth):
    if not depth or rng.random() < 0.2:
        number = rng.getrandbits(rng.choice([3, 16, 31, 32, 62]))
        return rng.choice(["%d", "%#x", "0%o"]) % number + rng.choice(["", "", "U", "L", "ULL"])
    inner = constant(rng, depth - 1)
    return rng.choice([
        f"({inner})", f"~({inner})", f"-({inner})",
        f"({rng.choice(['int', 'unsigned', 'long', 'unsigned long long'])})({inner})",
        f"(({inner}) {rng.choice(['<<', '>>'])} {rng.randrange(32)})",
        *(f"{inner} {operator} {constant(rng, depth - 2 if depth > 1 else 0)}"
          for operator in rng.sample("+-*&|^", 3)),
    ])


@pytest.mark.parametrize("seed", [1, 2])
def test_constants_equal_the_compilers(scan, tmp_path, seed):
    rng = random.Random(seed)
    texts = [constant(rng, 4) for _ in range(1000)]
    (tmp_path / "values.c").write_text(
        "#include <stdio.h>\nunsigned long v[] = {" + ",\n".join(texts) + "};\n"
        f'int main(void) {{ for (int i = 0; i < {len(texts)}; i++) printf("%lu ", v[i]); }}\n')
    subprocess.run(["gcc", "-w", "-fwrapv", "-o", "values", "values.c"], cwd=tmp_path, check=True)
    expected = subprocess.check_output([tmp_path / "values"]).split()
    results = scan(*(f'__print_symbolic(REC->a64, {{ {text}, "a" }})' for text in texts))
    for text, value, result in zip(texts, expected, results, strict=True):
        assert [t.rows for t in result.tables] == [{int(value): "a"}], text


def test_a_cut_format_gives_only_true_rows(scan):
    whole = {row for table in scan(EXIT)[0].tables for row in table.rows.items()}
    for result in scan(*(EXIT[:length] for length in range(1, len(EXIT)))):
        assert {row for table in result.tables for row in table.rows.items()} <= whole


def test_mangled_formats_trip_no_sanitizer(scan):
    rng = random.Random(1)
    formats = []
    for _ in range(5000):
        text = list(EXIT)
        for _ in range(rng.randrange(1, 6)):
            at = rng.randrange(len(text))
            text[at:at + rng.randrange(3)] = rng.choice("(){}[]\"'\\,?:;-~&<>=0x\xff") \
                * rng.choice([1, 1, 2, 40])
        formats.append("".join(text))
    results = scan(*formats)
    assert all(result.left_out >= 0 for result in results)
    assert any(result.left_out for result in results)
