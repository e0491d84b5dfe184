"""Metrics for Prometheus, and a log line for each request. Neither holds anything that a client chose to send."""

import logging
import time
import traceback
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.server.memory import Memory
from mien.server.problems import ERROR, Problem
from mien.server.workers import Lane

LOG = logging.getLogger("mien.server")

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_ABANDONED = 499  # as nginx logs a client that hung up


def log_to_stderr(*, requests: bool) -> None:
    """Without `requests`, only failures are logged."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    LOG.handlers, LOG.propagate = [handler], False
    LOG.setLevel(logging.INFO if requests else logging.WARNING)


class Metrics:
    def __init__(self, lanes: Mapping[str, Lane], memory: Memory) -> None:
        own = self.registry = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("mien_requests", "Requests answered.", ["method", "path", "status"], registry=own)
        self.seconds = Histogram("mien_request_seconds", "Time to answer.", ["path"], registry=own, buckets=_BUCKETS)
        self.verdicts = Counter("mien_verdicts", "Verifications.", ["verdict"], registry=own)
        self.searches = Counter("mien_identifications", "Faces searched for.", ["outcome"], registry=own)
        waiting = Gauge("mien_queue_waiting", "Requests that wait for a thread.", ["lane"], registry=own)
        running = Gauge("mien_queue_running", "Requests that have a thread.", ["lane"], registry=own)
        for name, lane in lanes.items():
            waiting.labels(name).set_function(lane.waiting)
            running.labels(name).set_function(lane.running)
        Gauge("mien_reserved_bytes", "Held for uploads and decoding.", registry=own).set_function(lambda: memory.used)


@dataclass(frozen=True)
class Monitor:
    """ASGI middleware. A path that is not one of the service's `paths` could hold a name, so it counts as `other`."""

    app: ASGIApp
    metrics: Metrics
    paths: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), _ABANDONED

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_noted)
        except Exception as error:  # its message could quote a name, so only its kind and place are logged
            frames = traceback.extract_tb(error.__traceback__)[-4:]
            places = ", ".join(f"{frame.filename}:{frame.lineno}" for frame in reversed(frames))
            LOG.error("unexpected %s at %s", type(error).__name__, places)
            if status == _ABANDONED:
                await Problem(500, "the service failed; its log says where")(scope, receive, send_noted)
        seconds = time.perf_counter() - started
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        path = scope["path"] if scope["path"] in self.paths else "other"
        self.metrics.requests.labels(method, path, status).inc()
        self.metrics.seconds.labels(path).observe(seconds)
        line = f"method={method} path={path} status={status} ms={1000 * seconds:.1f}"
        error_code = f" error={scope[ERROR]}" if ERROR in scope else ""
        LOG.log(logging.WARNING if status >= 500 else logging.INFO, line + error_code)
