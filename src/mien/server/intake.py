"""Receive each upload whole, within limits of size, time and memory, before it may queue for a thread.

So a slow client holds only the bytes that it has sent, and gives those up when others need the room.
"""

import asyncio
import io
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.server.memory import Memory
from mien.server.problems import Problem
from mien.server.settings import MEGABYTE, Settings

_PIECE = 2**20
_LEAST_RATE = 20_000  # bytes a second, once the patience is used up


@dataclass(eq=False)
class _Upload:
    timer: asyncio.Timeout
    size: int = 0
    body: io.BytesIO = field(default_factory=io.BytesIO)  # one block, which the system takes back whole

    def next_piece(self) -> Message:
        """The body is freed as its last piece is read."""
        piece = self.body.read(_PIECE)
        if not (more := len(piece) == _PIECE):
            self.body.close()
        return {"type": "http.request", "body": piece, "more_body": more}


@dataclass
class Intake:
    """ASGI middleware. All its state belongs to the event loop's thread."""

    app: ASGIApp
    settings: Settings
    memory: Memory
    _held: int = 0
    _unfinished: dict[_Upload, None] = field(default_factory=dict)  # the oldest first

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        upload = _Upload(asyncio.timeout(self.settings.patience))

        async def replay() -> Message:
            return await receive() if upload.body.closed else upload.next_piece()

        try:
            declared = Headers(scope=scope).get("content-length", "")
            self._check_size(int(declared) if declared.isdecimal() else 0)
            await self._gather(upload, receive)
            await self.app(scope, replay, send)
        except HTTPException as refusal:
            await Problem(refusal.status_code, refusal.detail)(scope, receive, send)
        except ClientDisconnect:
            pass
        finally:
            self._release(upload)

    async def _gather(self, upload: _Upload, receive: Receive) -> None:
        clock = asyncio.get_running_loop().time
        started, more = clock(), True
        self._unfinished[upload] = None
        try:
            async with upload.timer:
                while more:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    self._keep(upload, message)
                    upload.timer.reschedule(min(clock(), started + upload.size / _LEAST_RATE) + self.settings.patience)
                    more = message.get("more_body", False)
            upload.body.seek(0)
        except TimeoutError:
            raise (HTTPException(408, "the upload is too slow") if upload in self._unfinished else _full()) from None
        finally:
            self._unfinished.pop(upload, None)

    def _keep(self, upload: _Upload, message: Message) -> None:
        size = len(message.get("body", b""))
        self._check_size(upload.size + size)
        while upload in self._unfinished and not self._take(size):
            self._evict(next(each for each in self._unfinished if each.size or each is upload))
        if upload not in self._unfinished:
            raise _full()
        upload.body.write(message.get("body", b""))
        upload.size += size

    def _take(self, size: int) -> bool:
        if room := self._held + size <= self.settings.upload_room and self.memory.take(size):
            self._held += size
        return room

    def _evict(self, upload: _Upload) -> None:
        del self._unfinished[upload]
        self._release(upload)
        if not upload.timer.expired():
            upload.timer.reschedule(0)

    def _release(self, upload: _Upload) -> None:
        self._held -= upload.size
        self.memory.give(upload.size)
        upload.size = 0
        upload.body.close()

    def _check_size(self, size: int) -> None:
        if size > self.settings.max_upload:
            raise HTTPException(413, f"the upload is over the limit of {self.settings.max_upload / MEGABYTE:g} MB")


def _full() -> HTTPException:
    return HTTPException(503, "the service holds too many uploads; try again shortly")
