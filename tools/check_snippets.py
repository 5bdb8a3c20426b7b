#!/usr/bin/env python3
"""Usage: check_snippets.py BUILD_FOLDER FILE.md...

Compiles every C block in the documents. CONTRIBUTING.md says how a block is written.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
BLOCK = re.compile(
    r"(?:<!-- c:(?P<hidden>(?:(?!-->).)*)-->\s*?)?"
    r"^[ \t]*```c(?: (?P<kind>\S+))?[ \t]*\n(?P<code>.*?)^[ \t]*```",
    re.DOTALL | re.MULTILINE,
)
LIBC_HEADERS = "fcntl poll pthread signal stdatomic stdio stdlib string sys/socket unistd"
FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-pthread"]
FLAGS += [f"-I{TOP / 'include'}", f"-I{TOP / 'tests'}"]
FLAGS += ["-Wno-unused", "-Wno-unused-parameter"]  # A fragment may show only a beginning.


def prelude() -> str:
    headers = [f"{name}.h" for name in LIBC_HEADERS.split()]
    headers += [f"treadle/{path.name}" for path in sorted(TOP.glob("include/treadle/*.h"))]
    return "".join(f"#include <{header}>\n" for header in headers)


def check(build: Path, document: str, block: re.Match[str]) -> str:
    """Returns the compiler's complaints, which point into the document."""
    line = block.string.count("\n", 0, block.start("code")) + 1
    kind, hidden = block["kind"], block["hidden"] or ""
    code = f'#line {line} "{document}"\n{block["code"]}'
    if kind in (None, "test"):
        source = f"{hidden}\n{code}"
    elif kind == "file":
        source = f"{prelude()}{hidden}\n{code}"
    elif kind == "body":
        source = f"{prelude()}{hidden}\nint snippet(void) {{\n{code}return 0;\n}}\n"
    else:
        return f"{document}:{line - 1}: no kind of block is called '{kind}'\n"

    with tempfile.TemporaryDirectory() as folder:
        command = [os.environ.get("CC", "cc"), *FLAGS, "-o", f"{folder}/out", "-x", "c", "-"]
        if kind is None and not hidden and re.search(r"\bmain\(", code):
            command += ["-Wl,--copy-dt-needed-entries", "-x", "none"]
            command += [*map(str, build.glob("lib/libtreadle*.so")), "-lm"]
        else:
            command += ["-fsyntax-only"]
        result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    return f"{document}:{line - 1}: this block fails:\n{result.stderr}" if result.returncode else ""


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    blocks = [(name, b) for name in sys.argv[2:] for b in BLOCK.finditer(Path(name).read_text())]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(filter(None, pool.map(lambda pair: check(build, *pair), blocks)))
    print(f"{len(blocks) - len(failures)} of {len(blocks)} blocks compile")
    sys.exit("".join(failures) or None)


if __name__ == "__main__":
    main()
