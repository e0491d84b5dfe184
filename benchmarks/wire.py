"""What the benchmarks of `mien serve` share. Prepared bytes over plain sockets leave the cores to the server."""

import asyncio
import base64
import io
import json
import os
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

CLIENTS = 32
PORTRAITS = [
    ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg", (50, 0, 470, 420)),
    ("skimage", "data/astronaut.png", (110, 0, 340, 230)),
]


def portrait(which, side, turn=0.0):
    """A square JPEG. Grain gives a large one about the bytes of a camera's."""
    package, file, crop = PORTRAITS[which]
    image = Image.open(Path(find_spec(package).origin).parent / file).convert("RGB").crop(crop)
    pixels = np.asarray(image.rotate(turn, Image.Resampling.BICUBIC).resize((side, side)), np.int16)
    grain = np.random.default_rng(0).integers(-6, 7, (side, side, 1), np.int16)
    stream = io.BytesIO()
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(stream, "JPEG", quality=90)
    return stream.getvalue()


def form(**fields):
    """Bytes are sent as files, and all else as text."""
    parts = []
    for name, value in fields.items():
        filename, content = ('; filename="x.jpg"', value) if isinstance(value, bytes) else ("", str(value).encode())
        parts += [f'--cut-here\r\nContent-Disposition: form-data; name="{name}"{filename}\r\n\r\n'.encode(), content]
        parts += [b"\r\n"]
    return b"".join(parts) + b"--cut-here--\r\n"


def request(line, body=b"", **headers):
    usual = {"Host": "localhost", "Content-Type": "multipart/form-data; boundary=cut-here", "Content-Length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in (usual | headers).items())
    return f"{line} HTTP/1.1\r\n{head}\r\n".encode() + body


def post(path, **fields):
    return request(f"POST {path}", form(**fields))


def post_json(path, **fields):
    """Bytes are sent as base64."""
    body = json.dumps(fields, default=lambda content: base64.b64encode(content).decode())
    return raw_json(path, body.encode())


def raw_json(path, body):
    return request(f"POST {path}", body, **{"Content-Type": "application/json"})


class Abandoned(bytes):
    """A request whose sender hangs up halfway."""


def send(port, requests, clients=1):
    """The status and the seconds of each request, in the order in which they finish."""
    remaining, outcomes = iter(requests), []

    async def client():
        writer = None
        for message in remaining:
            if writer is None:
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
            start, status, length = time.perf_counter(), "abandoned", None
            writer.write(message)
            if not isinstance(message, Abandoned):
                head = await reader.readuntil(b"\r\n\r\n")
                status, length = head[9:12].decode(), re.search(rb"content-length: (\d+)", head)
                await (reader.readexactly(int(length[1])) if length else reader.read())
            outcomes.append((status, time.perf_counter() - start))
            if not length or status == "413" or b"connection: close" in head.lower():
                writer = writer.close()
        if writer:
            writer.close()

    async def run():
        await asyncio.gather(*(client() for _ in range(clients)))

    asyncio.run(run())
    return outcomes


def succeed(port, requests, clients=1):
    statuses, seconds = zip(*send(port, requests, clients), strict=True)
    if set(statuses) != {"200"}:
        sys.exit(f"unexpected statuses: {Counter(statuses)}")
    return seconds


@contextmanager
def serving(*arguments, source=None):
    """The port and the process of `mien serve`. `source` is a folder that holds another version of the package."""
    command = [sys.executable, "-m", "mien", "serve", "--port", "0", *map(str, arguments)]
    environment = {name: value for name, value in os.environ.items() if name not in ("MIEN_API_KEY", "MIEN_DOOR_KEY")}
    environment |= {"PYTHONPATH": source} if source else {}
    with tempfile.NamedTemporaryFile("r") as log, open(log.name, "a") as stderr:  # noqa: PTH123
        server = psutil.Popen(command, stderr=stderr, env=environment)
        try:
            while not (greeting := re.search(r"Serving on http://127.0.0.1:(\d+) ", Path(log.name).read_text())):
                if server.poll() is not None:
                    sys.exit(log.read())
                time.sleep(0.05)
            yield int(greeting[1]), server
        finally:
            with suppress(psutil.NoSuchProcess):
                server.terminate()
            server.wait()
            sys.stderr.writelines(line for line in log if " ERROR " in line)


def made_up(real, rng):
    """A template of nobody: a shuffle of a real one."""
    return replace(real, vector=rng.permutation(real.vector), face=None)
