"""Every suite, in the order of the tables. A new one is a module here and an entry below."""

from . import collector, core, net, plain_threads, primitives, tracing, wide

SUITES = (
    core.SUITE,
    wide.SUITE,
    primitives.SUITE,
    plain_threads.SUITE,
    net.SUITE,
    collector.SUITE,
    tracing.SUITE,
)
