"""Files that are damaged, that decode large, or that name something else."""

import gc
import gzip
import io
import struct
import sys

import numpy as np
import pytest
import rasterio
from astropy.io import fits
from fastapi.testclient import TestClient
from PIL import Image
from rasterio.io import MemoryFile

from rgkeras.data.preparation import FIRST
from rgkeras.errors import InputError
from rgkeras.inference.versions import SHIPPED
from rgkeras.serving import decoder
from rgkeras.serving.app import serving_app
from rgkeras.serving.repository import Repository
from tests.data.radio.test_fuzz import CARDS, examples, written
from tests.fuzzing import Target, check
from tests.loopback import serving
from tests.radio_sky import header, sky

URL = "/v1/models/mirabest:upload"
GREY = (255 * sky(side=48).clip(0) / 0.031).astype(np.uint8)


def new_client():
    (repository := Repository(SHIPPED)).refresh()
    return TestClient(serving_app(repository))


@pytest.fixture(scope="module")
def client():
    return new_client()


def raster(values=None, driver="GTiff", side=48, tags=(), **layout):
    dtype = "uint8" if values is None else values.dtype
    with MemoryFile() as memory:
        with memory.open(driver, side, side, 1, dtype=dtype, **layout) as file:
            if values is not None:
                file.write(values, 1)
            for domain, items in dict(tags).items():
                file.update_tags(ns=domain, **items)
        return memory.read()


def picture(kind, pixels=GREY, **settings):
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind, **settings)
    return stream.getvalue()


def large_once_decoded():
    """Small files, by name."""
    claim = fits.PrimaryHDU(np.zeros((1, 1), "f4"), header(8)).header
    claim.update(NAXIS1=20_000, NAXIS2=20_000)
    return {
        "sparse.tif": raster(
            side=19_000, tiled=True, sparse_ok=True, blockxsize=1024, blockysize=1024
        ),
        "blank.png": picture("png", np.zeros((11_000, 11_000), bool)),
        "zeros.fits.gz": gzip.compress(claim.tostring().encode())
        + gzip.compress(bytes(2**22)) * 382,
        "speck.fits": written(fits.PrimaryHDU(sky(side=8), header(8, scale=0.012))),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux bounds a process's memory.")
def test_a_small_file_that_decodes_large_is_refused(client):
    for name, content in large_once_decoded().items():
        reply = client.post(URL, files={"file": (name, content)})
        cause = "times finer" if name == "speck.fits" else "too large once decoded"
        assert reply.status_code == 400 and cause in reply.json()["error"], name
    assert client.post(URL, files={"file": picture("png")}).status_code == 200


def test_a_file_that_ends_the_decoder_costs_one_refusal(monkeypatch):
    alone = decoder.Decoder()
    with monkeypatch.context() as patch, pytest.raises(InputError, match="seconds to decode"):
        patch.setattr(decoder, "SECONDS", 0.001)
        alone.prepare(raster(GREY), "slow.tif", FIRST, {})
    assert alone.prepare(picture("png"), "a.png", FIRST, {})[0].max() == GREY.max()
    alone.close()


def test_many_files_keep_their_order(client):
    files = [("file", (f"{n}.png", picture("png", GREY * (n % 3 > 0)))) for n in range(9)]
    rows = client.post(URL, files=files).json()["predictions"]
    assert [row["id"] for row in rows] == [f"{n}.png" for n in range(9)]
    assert [row["status"] == "blank" for row in rows] == [True, False, False] * 3


def test_an_upload_reaches_no_other_file_or_address(client, tmp_path):
    (private := tmp_path / "private.tif").write_bytes(raster(GREY))
    with serving(lambda _: (200, private.read_bytes())) as other:
        for place in (str(private), f"/vsicurl/{other.url}/a.tif", f"{other.url}/a.tif"):
            link = f"<SimpleSource><SourceFilename>{place}</SourceFilename></SimpleSource>"
            vrt = f'<VRTDataset rasterXSize="48" rasterYSize="48"><VRTRasterBand>{link}'
            vrt = f"{vrt}</VRTRasterBand></VRTDataset>".encode()
            overviews = {"OVERVIEWS": {"OVERVIEW_FILE": place}}
            contents = [
                *(start + vrt for start in (b"", b" ", b"II*\0", b"\x89PNG", b"BM")),
                gzip.compress(vrt),
                raster(tags=overviews),
                raster(tags={"overviews": {"overview_file": place}}),
                raster(0 * GREY, "JP2OpenJPEG", tags=overviews, write_metadata=True),
                raster(tags={"GEOLOCATION": {"X_DATASET": place, "Y_DATASET": place}}),
                place.encode(),
            ]
            for content in contents:
                answer = client.post(URL, files={"file": (place, content)}).json()
                assert "error" in answer or answer["predictions"][0]["status"] == "blank"
        assert not other.requests
    reply = client.post(URL, files={"file": raster(tags=overviews)})
    assert "names another file" in reply.json()["error"]


def uploads(folder):
    """Whole forms, so that the multipart syntax and the options are spoilt too."""
    client, place = new_client(), {"crs": "EPSG:32617", "transform": rasterio.Affine.scale(30, -30)}
    files = [
        *(picture(kind) for kind in ("png", "jpeg", "webp", "gif", "bmp")),
        picture("png", GREY.astype(np.uint16) * 257),
        picture("jpeg", np.dstack([GREY] * 3), progressive=True, exif=Image.Exif().tobytes()),
        raster(GREY, compress="lzw"),
        raster(GREY, nodata=0, **place),
        raster(sky(side=48), compress="deflate", tiled=True, blockxsize=16, blockysize=16),
        raster(GREY, "JP2OpenJPEG"),
        *examples()[::2],
    ]
    start = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    options = (b"beam=5.4".ljust(40, b"&"), b"pixel_scale=1.8&band_names=red".ljust(40, b"&"))

    def post(case):
        query = dict(
            each.partition("=")[::2] for each in case[:40].decode("latin-1").split("&") if each
        )
        kind = {"Content-Type": "multipart/form-data; boundary=cut"}
        reply = client.post(URL, params=query, content=case[40:], headers=kind)
        assert reply.status_code in (200, 400), reply.text
        if reply.status_code == 400:
            raise InputError(reply.json()["error"])

    forms = [each + start + file + b"\r\n--cut--\r\n" for each in options for file in files]
    words = [*CARDS, *(struct.pack("<I", 2**power) for power in (8, 14, 20, 31))]
    return Target(post, forms, words, keeps_places=True)


# Starlette leaves the file of a form that breaks off to the garbage collector.
@pytest.mark.filterwarnings("ignore:Unclosed file <tempfile.Spooled:ResourceWarning")
def test_a_damaged_upload_is_answered_or_refused(tmp_path):
    check(uploads(tmp_path), 200)
    gc.collect()
