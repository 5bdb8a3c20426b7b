#!/usr/bin/env python3
"""Usage: check_snippets.py BUILD_FOLDER FILE.md...

Compiles every block of C and C++ in the documents, and runs those whose output is shown.
CONTRIBUTING.md says how a block is written.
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
    r"^[ \t]*```(?P<language>c|cpp)(?: (?P<kind>\S+))?[ \t]*\n(?P<code>.*?)^[ \t]*```"
    r"(?:\s*^```output\n(?P<output>.*?)^```)?",
    re.DOTALL | re.MULTILINE,
)
LIBC_HEADERS = "fcntl poll pthread signal stdatomic stdio stdlib string sys/socket unistd"
COMPILERS = {
    "c": [os.environ.get("CC", "cc"), "-std=c11", "-x", "c"],
    "cpp": [os.environ.get("CXX", "c++"), "-std=c++17", "-x", "c++"],
}
FLAGS = ["-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-pthread", "-fstack-clash-protection"]
FLAGS += [f"-I{TOP / 'include'}", f"-I{TOP / 'tests'}"]
FLAGS += ["-Wno-unused", "-Wno-unused-parameter"]  # A fragment may show only a beginning.


def prelude() -> str:
    headers = [f"{name}.h" for name in LIBC_HEADERS.split()]
    headers += [f"treadle/{path.name}" for path in sorted(TOP.glob("include/treadle/*.h"))]
    return "".join(f"#include <{header}>\n" for header in headers)


def source_of(document: str, block: re.Match[str]) -> str | None:
    """A whole file, whose diagnostics point into the document. None if the kind is unknown."""
    line = block.string.count("\n", 0, block.start("code")) + 1
    hidden = block["hidden"] or ""
    code = f'#line {line} "{document}"\n{block["code"]}'
    return {
        None: f"{hidden}\n{code}",
        "test": f"{hidden}\n{code}",
        "file": f"{prelude()}{hidden}\n{code}",
        "body": f"{prelude()}{hidden}\nint snippet(void) {{\n{code}return 0;\n}}\n",
    }.get(block["kind"])


def fault_in_run(program: str, expected: str) -> str:
    try:
        done = subprocess.run([program], capture_output=True, text=True, timeout=60, check=False)
    except subprocess.TimeoutExpired:
        return "it does not end\n"
    if done.returncode == 0 and done.stdout == expected and not done.stderr:
        return ""
    return f"it ends with status {done.returncode}, and prints:\n{done.stdout}{done.stderr}"


def fault_in(build: Path, document: str, block: re.Match[str]) -> str:
    source = source_of(document, block)
    if source is None:
        return f"no kind of block is called '{block['kind']}'\n"
    is_program = not block["kind"] and not block["hidden"] and re.search(r"\bmain\(", source)
    if block["output"] is not None and not is_program:
        return "its output is shown, but it is no whole program\n"

    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/program"
        command = [*COMPILERS[block["language"]], *FLAGS, "-o", program, "-"]
        if is_program:
            command += ["-Wl,--copy-dt-needed-entries", f"-Wl,-rpath,{build}/lib", "-x", "none"]
            command += [*map(str, build.glob("lib/libtreadle*.so")), "-lm"]
        else:
            command += ["-fsyntax-only"]
        done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        if done.returncode:
            return f"it does not compile:\n{done.stderr}"
        return "" if block["output"] is None else fault_in_run(program, block["output"])


def check(build: Path, document: str, block: re.Match[str]) -> str:
    fault = fault_in(build, document, block)
    line = block.string.count("\n", 0, block.start("code"))
    return fault and f"{document}:{line}: {fault}"


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    blocks = [(name, b) for name in sys.argv[2:] for b in BLOCK.finditer(Path(name).read_text())]
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        failures = list(filter(None, pool.map(lambda pair: check(build, *pair), blocks)))
    shown = sum(block["output"] is not None for _, block in blocks)
    print(f"{len(blocks) - len(failures)} of {len(blocks)} blocks pass; {shown} show their output")
    sys.exit("".join(failures) or None)


if __name__ == "__main__":
    main()
