#!/usr/bin/env python3
"""Using a typed channel with the wrong type is an error, not a warning, in C and in C++."""

import subprocess
import sys

PROGRAM = """
#include <treadle.h>
typedef TREADLE_CHAN_OF(int) int_chan;
void use(int *right, const int *fixed, unsigned *wrong, void *untyped) {
    const int_chan c = TREADLE_CHAN_NEW(int_chan, 1);
    (void)right, (void)fixed, (void)wrong, (void)untyped;
    %s;
}
"""
GOOD = (
    "TREADLE_CHAN_SEND(c, right, TREADLE_NOW)",
    "TREADLE_CHAN_SEND(c, fixed, TREADLE_NOW)",
    "TREADLE_CHAN_RECV(c, right, TREADLE_NOW)",
    "(void)TREADLE_SEND_CASE(c, fixed)",
    "(void)TREADLE_RECV_CASE(c, right)",
)
BAD = (
    "TREADLE_CHAN_SEND(c, wrong, TREADLE_NOW)",
    "TREADLE_CHAN_SEND(c, untyped, TREADLE_NOW)",
    "TREADLE_CHAN_SEND(c, *right, TREADLE_NOW)",
    "TREADLE_CHAN_RECV(c, wrong, TREADLE_NOW)",
    "TREADLE_CHAN_RECV(c, fixed, TREADLE_NOW)",
    "(void)TREADLE_SEND_CASE(c, wrong)",
    "(void)TREADLE_RECV_CASE(c, fixed)",
)


def main() -> None:
    include, *compilers = sys.argv[1:]
    for compiler, language in zip(compilers, ("c11", "c++17"), strict=False):

        def errors(statements: str, *flags: str, cc: str = compiler, std: str = language) -> str:
            command = [
                cc,
                f"-std={std}",
                "-x",
                std[:-2],
                f"-I{include}",
                "-fsyntax-only",
                *flags,
                "-",
            ]
            source = PROGRAM % statements
            return subprocess.run(
                command, input=source, capture_output=True, text=True, check=False
            ).stderr

        complaints = errors(";".join(GOOD), "-pedantic", "-Wall", "-Wextra", "-Wcast-qual")
        assert not complaints, complaints
        for statement in BAD:
            assert "error" in errors(statement, "-w"), f"{language} accepts {statement}"


if __name__ == "__main__":
    main()
