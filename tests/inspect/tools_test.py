#!/usr/bin/env python3
"""gdb and perf see goroutines, and so does a program that is linked with the installed files."""

import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM, BUILD, COMPILER = (sys.argv.pop(1) for _ in range(3))
HERE = Path(__file__).parent
SCRIPT = HERE.parents[1] / "tools/treadle-gdb.py"
COOK = r"(?s) await_order .* cook .*table = 4711"


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_tool(self, *command, check=True, before=None, **settings):
        if not shutil.which(command[0]):
            self.skipTest(f"{command[0]} is not installed")
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env={**os.environ, "TREADLE_PROCS": "2", "DEBUGINFOD_URLS": "", **settings},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=50,
            check=False,
            preexec_fn=before,
        )
        self.assertFalse(check and done.returncode, done.stdout)
        return done.stdout

    def gdb(self, *commands, target=(PROGRAM,), script=SCRIPT, **settings):
        """The output of each command. In them, $cook and $stirrer stand for ids."""
        (self.folder / "ids.py").write_text(
            "import re\n"
            "def with_ids(command):\n"
            "    def find(name):\n"
            "        return gdb.execute(f'info goroutines {name[1]}', to_string=True).split()[0]\n"
            "    gdb.execute(re.sub(r'\\$(\\w+)', find, command))\n"
        )
        options = [
            "-nx",
            "-batch",
            "-iex",
            "set debug-file-directory",
            "-x",
            script,
            "-x",
            "ids.py",
        ]
        for command in commands:
            command = f"python with_ids({command!r})" if "$" in command else command
            options += ["-ex", "echo @@\\n", "-ex", command]
        output = self.run_tool("gdb", *options, *target, check=False, **settings)
        if "ptrace: Operation not permitted" in output:
            self.skipTest("ptrace is not permitted")
        return output.split("@@\n")[1:]


class Gdb(Case):
    LOOK = ("info goroutines", "goroutine $cook bt full", "goroutine $stirrer bt")

    def assert_seen(self, listing, cook, stirrer):
        self.assertRegex(listing, r"(?m)^\d+ 'cook' \[chan receive] cook$")
        self.assertRegex(listing, r"(?m)^\d+ \[.*] stirrer on LWP \d+$")
        self.assertEqual(listing.count("[chan receive] guest"), 3)
        self.assertRegex(cook, COOK)
        self.assertNotRegex(cook, r"\bmain \(|Backtrace stopped|\?\?")
        self.assertRegex(stirrer, r"(?s) stir .* stirrer ")

    def test_a_live_program_is_seen_and_goes_on(self):
        said = self.gdb("break ready", "run 3", *self.LOOK, "bt", "goroutine 999999 bt", "continue")
        self.assert_seen(*said[2:5])
        self.assertRegex(said[5], r"(?s)^#0 +ready .* main ")
        self.assertIn("No goroutine 999999.", said[6])
        self.assertIn("exited normally", said[7])

    def test_preemption_works_in_silence_and_shows(self):
        *said, handling = self.gdb(
            "break ready", "run 0 hogs", "info goroutines", "continue", "info signals SIGURG"
        )
        self.assertNotIn("SIGURG", "".join(said))
        self.assertRegex(handling, r"SIGURG\s+No\s+No\s+Yes")  # stop, print, pass
        self.assertRegex(said[2], r"(?m)^\d+ \[preempted] hog on LWP \d+$")
        self.assertRegex(said[2], r"(?m)^\d+ \[system call] dozer on LWP \d+$")
        self.assertIn("exited normally", said[3])

    def test_a_crowd_is_grouped_unless_all_are_asked_for(self):
        said = self.gdb("break ready", "run 5000", "info goroutines", "info goroutines -all guest")
        self.assertIn("5000 goroutines [chan receive] guest: ", said[2])
        self.assertEqual(len(said[2].splitlines()), 3)
        self.assertEqual(len(said[3].splitlines()), 5000)

    def test_the_kernels_core_file(self):
        most = resource.getrlimit(resource.RLIMIT_CORE)[1]
        if not most or re.search(r"[|/@]", Path("/proc/sys/kernel/core_pattern").read_text()):
            self.skipTest("core files do not go to the working directory")

        def allow_cores():
            resource.setrlimit(resource.RLIMIT_CORE, (most, most))

        self.run_tool(PROGRAM, 3, "abort", check=False, before=allow_cores)
        (core,) = self.folder.iterdir()
        self.assert_seen(*self.gdb(*self.LOOK, target=(PROGRAM, core)))

    def look_through_gcore(self, **settings):
        self.gdb("break ready", "run 3", "gcore core", **settings)
        return self.gdb(*self.LOOK, target=(PROGRAM, "core"))

    def test_gcore_with_mprotect_guards(self):
        self.assert_seen(*self.look_through_gcore(TREADLE_DEBUG="guard=mprotect"))

    def test_gcore_with_the_default_guards_works_or_says_what_to_do(self):
        listing, cook, _ = self.look_through_gcore()
        self.assertIn("'cook' [chan receive]", listing)
        self.assertRegex(cook, f"{COOK}|TREADLE_DEBUG=guard=mprotect")


class Perf(Case):
    def test_samples_reach_the_root_of_the_goroutine(self):
        record = ("perf", "record", "-N", "-B", "-e", "cpu-clock:u", "-g", "-o", "perf.data")
        if "Captured and wrote" not in self.run_tool(*record, "true", check=False):
            self.skipTest("perf may not sample here")
        self.run_tool(*record, PROGRAM, 0, "compute")
        samples = self.run_tool(
            "perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym"
        ).split("\n\n")
        stacks = [sample for sample in samples if re.search(r" stir\n", sample)]
        whole = r"(?s) stir\n.* stirrer\n.* treadle__context_root$"
        self.assertGreater(sum(bool(re.search(whole, s)) for s in stacks), len(stacks) / 2)


class Installed(Case):
    def test_a_static_program_has_names_and_gdbs_script_is_in_place(self):
        stage = self.folder / "stage"
        self.run_tool("cmake", "--install", BUILD, "--prefix", "/usr/local", DESTDIR=str(stage))
        library = next(stage.rglob("libtreadle.so")).resolve()
        hook = stage / f"usr/share/gdb/auto-load/{library.relative_to(stage.resolve())}-gdb.py"
        self.assertEqual(hook.read_text(), SCRIPT.read_text())

        query = ("pkg-config", "--static", "--cflags", "--libs", "treadle")
        flags = self.run_tool(*query, PKG_CONFIG_PATH=str(library.parent / "pkgconfig")).split()
        self.assertIn("-fno-omit-frame-pointer", flags)  # which perf needs
        program = self.folder / "static"
        self.run_tool(COMPILER, "-g", "-static", HERE / "debugged.c", *flags, "-o", program)
        self.assertRegex(
            self.run_tool(program, 1, "dump"),
            r"await_order at .*debugged.c:\d+\n    cook at .*\n    started by main at ",
        )
        script = stage / "usr/local/share/treadle/treadle-gdb.py"
        commands = ("break ready", "run", "goroutine $cook bt full")
        self.assertRegex(self.gdb(*commands, target=(program,), script=script)[2], COOK)


if __name__ == "__main__":
    unittest.main()
