"""Servers under load, on loopback. bench/net/scenario.c has each workload's shape."""

from functools import cache

from .. import model
from ..build import BENCH, Builder, output_of
from ..checks import summed
from ..model import Load, Metric, Program, Suite, Target, Workload

TREADLE = Program(model.TREADLE, "treadle-server", Builder.cmake_target)
GO = Program(model.GO, "go-server", lambda builder, name: builder.go_module(BENCH / "net/go", name))
EPOLL = Program("epoll", "epoll-server", Builder.cmake_target)
ALL, BESIDE_GO = (TREADLE, GO, EPOLL), (TREADLE, GO)

NO_WORSE = Target(1)


@cache
def _certificate(builder: Builder) -> dict[str, str]:
    builder.folder.mkdir(parents=True, exist_ok=True)
    path = builder.folder / "certificate.pem"
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", path)
    output_of("openssl", "req", "-x509", "-subj", "/CN=localhost", *key, "-out", path)
    return {"BENCH_CERTIFICATE": str(path)}


LOAD = Load(Program("load", "net-load", Builder.cmake_target), environment=_certificate)


def _traffic(
    name: str, summary: str, count: int, programs: tuple[Program, ...], cpu: Target = NO_WORSE
) -> Workload:
    metrics = (
        Metric("cpu_ns", "server CPU", targets=(cpu,)),
        Metric("rate", "requests", "/s", higher_is_better=True),
        Metric("p99_ns", "p99"),
    )
    return Workload(name, summary, count, summed, programs, metrics, serial=True, load=LOAD)


SUITE = Suite(
    "net",
    "Servers",
    (
        _traffic(
            "echo",
            "A request and a reply of 64 bytes, on 256 TCP connections.",
            400_000,
            ALL,
            Target(near=(EPOLL.implementation, 5)),
        ),
        _traffic("echo-1", "The same, on one connection.", 30_000, ALL),
        _traffic("echo-9000", "The same, on 9,000 connections.", 150_000, ALL),
        _traffic("echo-64k", "64 KiB each way, on 16 connections.", 40_000, ALL),
        _traffic("echo-connect", "A connection for each request, 64 at a time.", 40_000, ALL),
        Workload(
            "echo-idle",
            "The server's memory for a connection that has made one request, with a 1 KiB buffer.",
            9000,
            summed,
            BESIDE_GO,
            (Metric("bytes", "memory", "B", targets=(NO_WORSE,)),),
            serial=True,
            load=LOAD,
        ),
        _traffic("udp", "A datagram of 64 bytes each way, from 64 sockets.", 300_000, ALL),
        _traffic("tls", "`echo` over TLS 1.3 with AES-128-GCM.", 200_000, BESIDE_GO),
        _traffic("tls-64k", "`echo-64k` over TLS.", 15_000, BESIDE_GO),
        _traffic(
            "tls-connect", "A full handshake for each request: X25519, P-256.", 2000, BESIDE_GO
        ),
        _traffic(
            "http",
            "HTTP/1.1 hello on 256 connections: `examples/http_server` and Go's `net/http`.",
            250_000,
            BESIDE_GO,
            Target(2),
        ),
    ),
)
