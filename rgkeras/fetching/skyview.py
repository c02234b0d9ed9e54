"""FITS cutouts from NASA's SkyView."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import urljoin

import numpy as np

from rgkeras.data.radio.fits_image import FitsImage
from rgkeras.errors import InputError
from rgkeras.fetching.client import Client, DownloadError, Reply
from rgkeras.fetching.job import Answer
from rgkeras.files import atomic

SERVER = "https://skyview.gsfc.nasa.gov"
FIRST = "VLA FIRST (1.4 GHz)"
MAX_PIXELS = 5000
_ASKED = 2  # Times in one run, for a position with no image.


class SkyView:
    """One survey of the service.

    astroquery reads the service's pages, but the requests are made here: its own have no timeout,
    are cached even when they fail, and round positions by up to a FIRST pixel.
    """

    def __init__(self, client: Client, survey: str, pixels: int, server: str = SERVER) -> None:
        try:
            from astroquery.skyview import SkyViewClass
        except ImportError:
            raise InputError(
                "fetch skyview needs the extra `fetch`: pip install astroquery"
            ) from None
        if not 1 < pixels <= MAX_PIXELS:
            raise InputError(f"--pixels must lie between 2 and {MAX_PIXELS:,}; got {pixels}.")
        self.client, self.survey, self.pixels, self.server = client, survey, pixels, server
        self._query: dict[str, Any] = {}
        self._pages = SkyViewClass()
        self._pages.URL = f"{server.rstrip('/')}/current/cgi/basicform.pl"

    def read_form(self) -> None:
        """Learn the form's defaults and check the survey's name. Call it before `save`."""
        from astropy.coordinates import SkyCoord

        try:
            form = self.client.read(self._pages.URL, _form)
        except DownloadError as error:
            raise InputError(f"{error}; check the network and try again.") from None
        page = SimpleNamespace(content=form, raise_for_status=lambda: None)
        self._pages._request = lambda *_, **__: page
        try:
            self._query = self._pages.get_image_list(
                SkyCoord(0, 0, unit="deg"), self.survey, pixels=self.pixels, get_query_payload=True
            )
        except ValueError:
            raise InputError(
                f"SkyView has no survey {self.survey!r}; {self._pages.URL} lists them."
            ) from None

    def save(self, ra: float, dec: float, path: Path) -> Answer:
        """The answer has no file where the survey has no image. A server in trouble says the
        same, so that is never final."""
        for _ in range(min(self.client.attempts, _ASKED)):
            if content := self._image(ra, dec):
                with atomic(path) as scratch:
                    scratch.write_bytes(content)
                return Answer(path.name, [ra, dec])
        return Answer(is_final=False)

    def _image(self, ra: float, dec: float) -> bytes | None:
        links = self.client.read(
            urljoin(self._pages.URL, "runquery.pl"),
            self._pages._parse_response,
            params=self._query | {"Position": f"{ra:.6f} {dec:.6f}"},
        )
        try:
            return self.client.read(links[0], _image_unless_blank) if links else None
        except DownloadError as error:
            if error.status != 404:
                raise
            return None


def _form(reply: Reply) -> bytes:
    if b"runquery.pl" not in reply.content:
        raise DownloadError(f"{reply.url} did not send SkyView's form")
    return reply.content


def _image_unless_blank(reply: Reply) -> bytes | None:
    try:
        pixels = FitsImage(reply.content, reply.url)[:, :]
    except InputError:
        raise DownloadError(f"{reply.url} sent no sound FITS image") from None
    return reply.content if np.nan_to_num(pixels).any() else None
