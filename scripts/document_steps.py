"""usage: python3 scripts/document_steps.py COMMAND [--check]

Copies the steps from the built command's help, which has them from the table of operations, into
the manual and the man page. With --check it changes nothing, and fails if they are out of date.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]


def read_steps(command: str) -> list[tuple[str, str]]:
    text = subprocess.check_output([command, "convert", "--help"], text=True)
    section = text[text.index("\nSteps") : text.index("\nOptions:")]
    entries = re.findall(r"^  (--.*)\n((?: {8}.*\n)+)", section, re.MULTILINE)
    return [(synopsis, " ".join(lines.split())) for synopsis, lines in entries]


def as_table(steps: list[tuple[str, str]]) -> str:
    rows = [(synopsis, re.sub(r"--[a-z-]+", r"`\g<0>`", does)) for synopsis, does in steps]
    return "| Step | Does |\n|---|---|\n" + "".join(f"| `{a}` | {b} |\n" for a, b in rows)


def as_roff(steps: list[tuple[str, str]]) -> str:
    entries = (
        f".TP\n.B {synopsis}\n{textwrap.fill(does, 96, break_on_hyphens=False)}\n"
        for synopsis, does in steps
    )
    return "".join(entries).replace("-", r"\-")


def main() -> None:
    steps = read_steps(sys.argv[1])
    for name, opening, text, closing in (
        ("docs/command.md", "<!-- steps -->\n", as_table(steps), "<!-- /steps -->"),
        ("cli/isopel.1", '.\\" steps\n', as_roff(steps), '.\\" /steps'),
    ):
        old = (ROOT / name).read_text()
        new = old[: old.index(opening)] + opening + text + old[old.index(closing) :]
        if new != old and "--check" in sys.argv:
            sys.exit(f"{name} is out of date: run python3 scripts/document_steps.py {sys.argv[1]}")
        if new != old:
            (ROOT / name).write_text(new)


if __name__ == "__main__":
    main()
