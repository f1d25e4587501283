"""The binary interface as lines of facts. Run it to add new facts to abi.txt: `make abi-baseline`.

A `reserved` array is no fact, because later fields are taken from it. Its struct's size is.
"""

import re
import subprocess
import tempfile
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = sorted(INCLUDE.glob("isopel/*.h"))
BASELINE = Path(__file__).with_name("abi.txt")
INCLUDES = "".join(f"#include <isopel/{header.name}>\n" for header in HEADERS)


def gcc(source, *flags):
    command = ["gcc", "-std=c11", f"-I{INCLUDE}", "-xc", "-", *flags]
    return subprocess.run(
        command, input=source, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


def prototypes():
    """(header, function, prototype) for each public function, without parameter names."""
    with tempfile.NamedTemporaryFile("r") as listing:
        gcc(INCLUDES, "-fsyntax-only", "-aux-info", listing.name)
        text = Path(listing.name).read_text()
    found = re.findall(r"/isopel/(\w+\.h):\d+:\w+ \*/ extern (.*?(\w+) \(.*);", text)
    return [(header, name, prototype) for header, prototype, name in found]


def fields(body):
    """(type, name) for each field of a struct's body. An inner struct counts as one field."""
    for declaration in re.sub(r"\{[^{}]*\}", "", body).split(";")[:-1]:
        pointer = re.fullmatch(r"(.*)\(\*(\w+)\)\s*\(.*\)\s*", declaration, re.DOTALL)
        if pointer:
            yield "function", pointer[2]
            continue
        first, *others = re.sub(r"\[.*?\]", "", declaration).split(",")
        kind, first = re.fullmatch(r"\s*(.*?)\s+(\**\w+)\s*", first, re.DOTALL).groups()
        for name in map(str.strip, (first, *others)):
            yield " ".join(kind.split()) + "*" * name.count("*"), name.lstrip("*")


def layout_statements(code):
    for body, struct in re.findall(
        r"typedef struct \w* ?\{((?:[^{}]|\{[^{}]*\})*)\} (pel_\w+);", code
    ):
        yield f'"struct {struct}: size %zu, aligned %zu\\n", sizeof({struct}), _Alignof({struct})'
        for kind, name in fields(body):
            if name != "reserved":
                yield (
                    f'"field {struct}.{name}: {kind}, offset %zu, size %zu\\n", '
                    f"offsetof({struct}, {name}), sizeof((({struct} *)0)->{name})"
                )
    for body in re.findall(r"enum \w* ?\{([^}]*)\}", code):
        for name in re.findall(r"(?:^|,)\s*(PEL_\w+)", body):
            yield f'"constant {name}: %d\\n", {name}'
    for name in re.findall(r"^#define (PEL_(?!DEFAULT_|VERSION_)\w+) \d+$", code, re.MULTILINE):
        yield f'"constant {name}: %d\\n", {name}'


def facts():
    statements = layout_statements(gcc(INCLUDES, "-E", "-P", "-dD"))
    body = "".join(f"printf({statement});\n" for statement in statements)
    with tempfile.TemporaryDirectory() as folder:
        gcc(f"{INCLUDES}#include <stdio.h>\nint main(void) {{\n{body}}}", "-o", f"{folder}/facts")
        layouts = subprocess.check_output([f"{folder}/facts"], text=True).splitlines()
    return {*layouts, *(f"function {name}: {prototype}" for _, name, prototype in prototypes())}


def broken(current):
    """The recorded facts that no longer hold."""
    return sorted(set(BASELINE.read_text().splitlines()) - current)


if __name__ == "__main__":
    now = facts()
    if lost := broken(now):
        raise SystemExit(
            "These were changed or removed, which breaks compiled callers:\n" + "\n".join(lost)
        )
    BASELINE.write_text("".join(f"{fact}\n" for fact in sorted(now)))
