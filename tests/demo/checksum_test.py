#!/usr/bin/env python3
"""Compares examples/checksum with find and sha256sum."""

import os
import random
import resource
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.path.abspath(sys.argv.pop(1))


class ChecksumTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.top = Path(folder.name)
        self.tree = self.top / "tree"
        self.tree.mkdir()

    def checksum(self, *paths: str, prefix=(), **options) -> subprocess.CompletedProcess:
        options.setdefault("stdout", subprocess.PIPE)
        command = [*prefix, PROGRAM, *paths]
        return subprocess.run(command, cwd=self.top, stderr=subprocess.PIPE, check=False, **options)

    def assert_same_as_sha256sum(self, *paths: str, files: int, **options) -> bytes:
        find = ["find", "-H", *paths, "-type", "f", "-exec", "sha256sum", "{}", "+"]
        expected = subprocess.check_output(find, cwd=self.top).split(b"\n")
        result = self.checksum(*paths, **options)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        self.assertEqual(sorted(result.stdout.split(b"\n")), sorted(expected))
        self.assertEqual(result.stdout.count(b"\n"), files)
        return result.stdout

    def test_sizes_around_the_buffer(self) -> None:
        sizes = [0, 1, 65535, 65536, 65537, 5_000_000]
        for size in sizes:
            (self.tree / str(size)).write_bytes(random.Random(size).randbytes(size))
        self.assert_same_as_sha256sum("tree", files=len(sizes))

    def test_odd_names(self) -> None:
        names = [b"a b", b" a", b"-r", b"a\nb", b"a\\b", b"a\tb", b"%s%n", b"\xff\xfe", b"*", b".a"]
        names += ["naïve 名前".encode(), b"x" * 255]
        for name in names:
            (self.tree / os.fsdecode(name)).write_bytes(name)
        output = self.assert_same_as_sha256sum("tree", files=len(names))
        subprocess.run(["sha256sum", "--check", "--quiet"], cwd=self.top, input=output, check=True)

    def test_only_regular_files_below_a_path_count(self) -> None:
        (self.tree / "file").write_text("data")
        (self.tree / "to-file").symlink_to("file")
        (self.tree / "loop").symlink_to(".")
        (self.tree / "dangling").symlink_to("nowhere")
        os.mkfifo(self.tree / "fifo")
        (self.top / "link").symlink_to("tree")
        self.assert_same_as_sha256sum("tree", "tree/", "link", "tree/to-file", files=4)
        self.assertEqual(self.checksum().stdout, self.assert_same_as_sha256sum(".", files=1))

    def test_an_empty_tree(self) -> None:
        (self.tree / "empty").mkdir()
        self.assert_same_as_sha256sum("tree", files=0)

    def test_a_wide_and_deep_tree_with_few_descriptors(self) -> None:
        def limit_descriptors() -> None:
            resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

        for i in range(5000):
            (self.tree / f"{i:04}").write_text(str(i))
        deep = self.tree
        for _ in range(300):
            deep /= "d"
            deep.mkdir()
        (deep / "leaf").write_text("leaf")
        outputs = {
            self.assert_same_as_sha256sum(
                "tree",
                files=5001,
                env={**os.environ, "TREADLE_PROCS": procs},
                preexec_fn=limit_descriptors,
            )
            for procs in ("1", "8")
        }
        self.assertEqual(len(outputs), 1, "the order depends on the number of Ps")
        names = [line[66:] for line in outputs.pop().splitlines()]
        self.assertEqual(names, sorted(names))

    def test_a_missing_path_is_named_and_the_rest_is_done(self) -> None:
        (self.tree / "file").write_text("data")
        result = self.checksum("missing", "", "tree")
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"checksum: missing: No such file or directory\n", result.stderr)
        self.assertEqual(result.stdout, self.assert_same_as_sha256sum("tree", files=1))

    def test_what_is_unreadable_is_named_and_the_rest_is_done(self) -> None:
        (self.tree / "readable").write_text("data")
        expected = self.assert_same_as_sha256sum("tree", files=1)
        (self.tree / "file").touch(mode=0)
        (self.tree / "folder").mkdir(mode=0)
        # Root reads anything, until it gives up these capabilities.
        as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
        result = self.checksum("tree", prefix=as_user if os.geteuid() == 0 else [])
        self.assertEqual((result.returncode, result.stdout), (1, expected))
        self.assertEqual(
            result.stderr.splitlines(),
            [b"checksum: tree/%s: Permission denied" % name for name in (b"file", b"folder")],
        )

    def test_a_full_disk_is_an_error(self) -> None:
        (self.tree / "file").write_text("data")
        with open("/dev/full", "wb") as full:
            result = self.checksum("tree", stdout=full)
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"cannot write", result.stderr)


if __name__ == "__main__":
    unittest.main()
