"""The server on loopback: its speed beside a plain one, and a soak with bad clients.

    python benchmarks/serving.py speed
    python benchmarks/serving.py soak

The plain server is FastAPI calling the SavedModel, one request at a time. Both get the same JSON,
of one image a request, and share the cores with the clients.
"""

import asyncio
import gzip
import io
import itertools
import json
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rasterio
from astropy.io import fits
from PIL import Image
from timing import hardware

from rgkeras.inference.model import load_model
from rgkeras.serving.uploads import DECODERS
from tfds_builders.simulated_galaxies.simulation import simulate

SHIPPED = Path(__file__).parents[1] / "saved_models" / "mirabest" / "2"
URL = "/v1/models/mirabest"
PIXELS = np.stack([simulate(5, index).pixels for index in range(64)])


def plain_server(port: int) -> None:
    import tensorflow as tf
    import uvicorn
    from fastapi import FastAPI, Request

    app, saved = FastAPI(), tf.saved_model.load(SHIPPED)

    @app.post(f"{URL}:predict")
    async def predict(request: Request) -> Any:
        images = np.array((await request.json())["instances"], np.uint8)
        outputs = saved.signatures["serving_default"](image=images)
        rows = zip(*(values.numpy().tolist() for values in outputs.values()), strict=True)
        return {"predictions": [dict(zip(outputs, row, strict=True)) for row in rows]}

    uvicorn.run(app, port=port, log_level="error")


def post(path: str, body: bytes, kind: str = "application/json", length: int = 0) -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\n"
    return f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body


def predicting(image: Any, url: str = URL) -> bytes:
    return post(
        f"{url}:predict", json.dumps({"instances": [image]}, separators=(",", ":")).encode()
    )


def uploading(content: bytes) -> bytes:
    part = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n\r\n'
    body = part + content + b"\r\n--cut--\r\n"
    return post(f"{URL}:upload", body, "multipart/form-data; boundary=cut")


@asynccontextmanager
async def connection(port: int) -> AsyncIterator[Any]:
    """A bare client: a library's would take more of the two cores than the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def send(request: bytes) -> tuple[int, bytes]:
        writer.write(request)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = int(head.split(b"content-length:")[1].split(b"\r")[0])
        return int(head.split()[1]), await reader.readexactly(length)

    yield send
    writer.close()


async def once(port: int, request: bytes) -> tuple[int, bytes]:
    async with connection(port) as send:
        return await send(request)


@contextmanager
def started(*command: object) -> Iterator[tuple[int, psutil.Process, float]]:
    """The port, the process, and the seconds until its first answer."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    first, start = predicting(PIXELS[0].tolist()), time.perf_counter()
    words = [sys.executable, *map(str, command), str(port)]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError):
                    asyncio.run(once(port, first))
                    break
                time.sleep(0.05)
            yield port, psutil.Process(process.pid), time.perf_counter() - start
        finally:
            process.kill()


async def load(port: int, clients: int, seconds: float) -> list[float]:
    requests, latencies = [predicting(each.tolist()) for each in PIXELS], []
    end = time.perf_counter() + seconds

    async def client() -> None:
        async with connection(port) as send:
            while (start := time.perf_counter()) < end:
                assert (await send(requests[len(latencies) % len(requests)]))[0] == 200
                latencies.append(time.perf_counter() - start)

    await asyncio.gather(*(client() for _ in range(clients)))
    return latencies


def speed() -> None:
    with started(__file__, "plain") as plain, started("-m", "rgkeras", "serve", "--port") as ours:
        servers = {"FastAPI and the SavedModel": plain, "rgkeras": ours}
        rates, latencies = ({name: [] for name in servers} for _ in range(2))
        for _ in range(5):
            for name, (port, *_) in servers.items():
                rates[name].append(len(asyncio.run(load(port, 16, 2))) / 2)
                latencies[name] += asyncio.run(load(port, 1, 0.5))
        print(f"| {hardware()} | images a second, 16 clients | ms, one client | ready, s | MB |")
        print("|---|--:|--:|--:|--:|")
        for name, (_, process, ready) in servers.items():
            rate, latency = statistics.median(rates[name]), 1e3 * statistics.median(latencies[name])
            megabytes = process.memory_info().rss >> 20
            print(f"| {name} | {rate:,.0f} | {latency:.1f} | {ready:.1f} | {megabytes} |")


def png(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels[..., 0]).save(encoded := io.BytesIO(), "png")
    return encoded.getvalue()


def large_once_decoded() -> list[bytes]:
    """Small uploads that hold 100 to 400 MB of pixels: two GeoTIFFs, a PNG and a FITS file."""
    files = []
    for side in (10_000, 19_000):
        with warnings.catch_warnings(action="ignore"), rasterio.MemoryFile() as memory:
            layout = {"tiled": True, "sparse_ok": True}
            memory.open("GTiff", side, side, 1, dtype="uint8", **layout).close()
            files.append(memory.read())
    header = fits.PrimaryHDU(np.zeros((1, 1), "f4")).header
    header.update(NAXIS1=10_000, NAXIS2=10_000, CDELT1=5e-4, CDELT2=5e-4, CRPIX1=5e3, CRPIX2=5e3)
    zipped = gzip.compress(header.tostring().encode()) + gzip.compress(bytes(2**22)) * 96
    return [uploading(each) for each in (*files, png(np.zeros((11_000, 11_000, 1), bool)), zipped)]


async def stall(port: int, start: bytes, outcomes: Counter[str]) -> None:
    """Send the start of a request, and do so again whenever the server hangs up."""
    while True:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer), suppress(ConnectionError):
            writer.write(start)
            outcomes[f"stalled: {(await reader.read(12))[9:].decode() or 'dropped'}"] += 1
        await asyncio.sleep(1)


async def burden(port: int, requests: list[bytes], outcomes: Counter[str]) -> None:
    for request in itertools.cycle(requests):
        code, body = await once(port, request)
        outcomes[f"large: {code}, {'cause named' if b'too large' in body else body}"] += 1


async def watch(process: psutil.Process, megabytes: list[int]) -> None:
    """Of the server and its decoders together."""
    while True:
        with suppress(psutil.NoSuchProcess):
            family = process, *process.children()
            megabytes.append(sum(each.memory_info().rss for each in family) >> 20)
        await asyncio.sleep(0.02)


async def soak_server(port: int, process: psutil.Process, models: Path, total: int) -> None:
    expected = load_model(SHIPPED).run(PIXELS).probabilities[:, 0]
    good = [(predicting(p.tolist()), uploading(png(p))) for p in PIXELS]
    bad = {
        b"shape": predicting(PIXELS[0, 1:].tolist()),
        b"whole numbers": predicting([[["a"]]]),
        b"NaN": predicting([[[float("nan")]]]),
        b"a.png": uploading(png(PIXELS[0])[:200]),
        b"no model": predicting([], "/v1/models/.."),
        b"MiB": post(f"{URL}:upload", b"", "multipart/form-data; boundary=cut", 2**30),
    }
    large, memory, sampled, waits = large_once_decoded(), [], [], []
    turns, outcomes = iter(range(total)), Counter[str]()
    half_sent = 256 * [good[0][0][:1000]] + 64 * [good[0][0][:20]]
    half_sent += 2 * [post(f"{URL}:predict", bytes(30 << 20), length=60 << 20)]
    background = [asyncio.create_task(stall(port, each, outcomes)) for each in half_sent]
    background += [asyncio.create_task(burden(port, large, outcomes)) for _ in range(DECODERS)]
    background.append(asyncio.create_task(watch(process, sampled)))

    async def refused(cause: bytes, request: bytes) -> None:
        code, body = await once(port, request)
        outcomes[f"bad: {code}, {'cause named' if cause in body else body}"] += 1

    async def client() -> None:
        async with connection(port) as send:
            for turn in turns:
                if turn % (total // 10) == 0:
                    memory.append(process.memory_info().rss >> 20)
                if turn == total // 2:
                    shutil.copytree(SHIPPED, models / "mirabest" / "2")
                if turn % 10 == 9:
                    tasks.create_task(refused(*list(bad.items())[turn // 10 % len(bad)]))
                    continue
                row, is_upload = turn % len(PIXELS), turn % 3 == 0
                start = time.perf_counter()
                code, body = await send(good[row][is_upload])
                waits.append(time.perf_counter() - start)
                if code != 200:
                    outcomes[f"good: {code}"] += 1
                    continue
                reply = json.loads(body)
                (answer,) = reply["predictions"]
                share = answer["p_FRI"] if is_upload else answer["probabilities"][0]
                kind = f"upload to version {reply['version']}" if is_upload else "tensor"
                outcomes[
                    f"good: {kind}, {'right' if abs(share - expected[row]) < 1e-4 else 'WRONG'}"
                ] += 1

    async with asyncio.TaskGroup() as tasks:
        for _ in range(64):
            tasks.create_task(client())
    print(*(f"{count:6,} {name}" for name, count in sorted(outcomes.items())), sep="\n")
    print("The server's MB after each tenth:", *memory[1:], process.memory_info().rss >> 20)
    print(f"With its decoders: median {statistics.median(sampled):.0f} MB, peak {max(sampled)} MB")
    print(f"Good requests: median {statistics.median(waits):.2f} s, longest {max(waits):.1f} s")


def soak() -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SHIPPED, Path(folder, "mirabest", "1"))
        with started("-m", "rgkeras", "serve", folder, "--port") as (port, process, _):
            asyncio.run(soak_server(port, process, Path(folder), 20_000))


if __name__ == "__main__":
    {"speed": speed, "soak": soak, "plain": lambda: plain_server(int(sys.argv[2]))}[sys.argv[1]]()
