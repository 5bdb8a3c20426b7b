"""Builds the programs, and installs what that needs."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from .model import BenchError, Program

BENCH = Path(__file__).resolve().parent.parent
ROOT = BENCH.parent
OLDEST_GO = (1, 26)


def output_of(*command: str | Path, cwd: Path = ROOT, env: Mapping[str, str] | None = None) -> str:
    """Runs a tool quietly. If it fails, the error holds all that it said."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise BenchError(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
    return done.stdout


def install_packages(purpose: str) -> None:
    """Installs what tools/packages/PURPOSE.txt lists."""
    command = [str(ROOT / "tools/install-packages"), purpose]
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
        raise BenchError(f"cannot install the packages of tools/packages/{purpose}.txt")


def _is_recent_go(go: str) -> bool:
    version = re.search(r"go(\d+)\.(\d+)", output_of(go, "version"))
    return version is not None and (int(version[1]), int(version[2])) >= OLDEST_GO


class Builder:
    """Builds each program once, below one folder."""

    def __init__(self, folder: Path, *, static: bool, prebuilt: list[Path]) -> None:
        self.folder = folder.resolve()
        self.static = static
        self._built = {path.name: path.resolve() for path in prebuilt}

    def executable(self, program: Program) -> Path:
        """Builds a program if that has not been done, and finds it."""
        if program.name not in self._built:
            self._built[program.name] = program.build(self, program.name)
        return self._built[program.name]

    def cmake_target(self, name: str) -> Path:
        """Builds a target of bench/CMakeLists.txt."""
        self._compile(self._cmake_programs, "--target", name)
        return self._cmake_programs / "bin" / name

    def boost_target(self, name: str) -> Path:
        """Builds a target that exists only once Boost is installed."""
        install_packages("bench-boost")
        output_of("cmake", "-DBENCH_BOOST=ON", self._cmake_programs)
        return self.cmake_target(name)

    def go_module(self, source: Path, name: str) -> Path:
        """Builds the Go program in a folder, with no network."""
        install_packages("bench-go")
        built = self.folder / name
        settings = {"CGO_ENABLED": "0", "GOPROXY": "off", "GOTOOLCHAIN": "local"}
        output_of(self.go, "build", "-buildvcs=false", "-o", built, cwd=source, env=settings)
        return built

    def cargo_crate(self, source: Path, name: str) -> Path:
        """Builds the Rust program in a folder, from Debian's crates (see bench/.cargo)."""
        install_packages("bench-tokio")
        if not shutil.which("cargo"):
            install_packages("bench-cargo")
        target = self.folder / "cargo"
        output_of("cargo", "build", "--release", "--offline", "--target-dir", target, cwd=source)
        return target / "release" / name

    @cached_property
    def go(self) -> str:
        """The Go on PATH if it is recent enough, and otherwise one from conda-forge."""
        prefix = self.folder / "go-toolchain"
        private = str(prefix / "bin/go")
        for candidate in ("go", private):
            if shutil.which(candidate) and _is_recent_go(candidate):
                return candidate
        oldest = ".".join(map(str, OLDEST_GO))
        if not shutil.which("micromamba"):
            raise BenchError(f"put Go {oldest} or later on PATH, or micromamba to install it with")
        print(f"Installing Go from conda-forge into {prefix}", file=sys.stderr)
        channel = ("--override-channels", "-c", "conda-forge")
        output_of("micromamba", "create", "-y", "-p", prefix, *channel, f"go-nocgo>={oldest}")
        return private

    @cached_property
    def _cmake_programs(self) -> Path:
        """Installs Treadle as a user would, and configures the programs against it."""
        install_packages("build")
        install_packages("bench-net")
        install_packages("bench-gc")
        library, prefix = self.folder / "library", self.folder / "prefix"
        only_libraries = ("-DBUILD_TESTING=OFF", "-DTREADLE_EXAMPLES=OFF")
        self._configure(ROOT, library, f"-DCMAKE_INSTALL_PREFIX={prefix}", *only_libraries)
        self._compile(library, "--target", "install")

        programs = self.folder / ("static" if self.static else "shared")
        linkage = f"-DBENCH_LINKAGE={'_static' if self.static else ''}"
        self._configure(BENCH, programs, f"-DCMAKE_PREFIX_PATH={prefix}", linkage)
        return programs

    @staticmethod
    def _configure(source: Path, folder: Path, *settings: str) -> None:
        kind = "-DCMAKE_BUILD_TYPE=RelWithDebInfo"
        output_of("cmake", "-G", "Ninja", "-S", source, "-B", folder, kind, *settings)

    @staticmethod
    def _compile(folder: Path, *arguments: str) -> None:
        output_of("cmake", "--build", folder, "-j", str(len(os.sched_getaffinity(0))), *arguments)
