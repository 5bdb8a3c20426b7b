"""Builds, runs, checks and compares the benchmark programs. docs/performance.md has the method."""
