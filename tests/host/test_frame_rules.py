"""The sampler reads the unwind tables of real libraries as readelf does."""

import re
import subprocess

import pytest

pytestmark = pytest.mark.unsanitized


def expected_rules(library):
    """By address, for the rows that use only the two pointers."""
    dump = subprocess.check_output(
        ["readelf", "--debug-dump=no-follow-links,frames-interp", library], text=True
    )
    rules = {}
    for end, table in re.findall(r" FDE .*\.\.(\w+)\n( +LOC .*\n(?:\w.*\n)+)", dump):
        names, *rows = (re.sub(r" \(\w+\)", "", line).split() for line in table.splitlines())
        for row in (dict(zip(names, row)) for row in rows):
            stack, frame, returns = row["CFA"], row.get("rbp", "u"), row["ra"]
            if row["LOC"] < end and stack[:3] in ("rsp", "rbp") and frame[0] in "uc" and returns[0] == "c":
                rules[row["LOC"]] = f" {stack} {'rbp+0' if frame == 'u' else '*' + frame} *{returns}"
    return rules


@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6"])
def test_every_row_is_read(build_dir, name):
    library = subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()
    expected = expected_rules(library)
    program = build_dir / "tests/host/programs/frame_rules"
    found = subprocess.check_output([program, library], input="\n".join(expected), text=True).splitlines()
    assert len(found) == len(expected) > 5000
    assert [row for row in zip(expected.items(), found) if row[0][1] != row[1]] == []


def test_an_address_in_no_function_has_no_rule(build_dir):
    program = build_dir / "tests/host/programs/frame_rules"
    output = subprocess.check_output([program, "libc.so.6"], input="0\n7fffffff", text=True)
    assert output.split() == ["nowhere+0"] * 6
