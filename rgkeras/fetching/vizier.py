"""Cone searches in the catalogues of CDS's VizieR."""

import io
import re
from dataclasses import dataclass
from xml.etree import ElementTree

from rgkeras.errors import InputError
from rgkeras.fetching.client import Client, DownloadError, Reply

SERVER = "https://vizier.cds.unistra.fr"
MIRABEST = "J/MNRAS/466/4346/table1"

_COMPLAINT = re.compile("^error=|^query_status=error|not currently reachable", re.IGNORECASE)
_NO_SUCH_CATALOGUE = re.compile("not found|unknown", re.IGNORECASE)


@dataclass(frozen=True)
class Vizier:
    client: Client
    catalogue: str
    server: str = SERVER

    def has_entry(self, ra: float, dec: float, radius: float) -> bool:
        """Whether the catalogue has a row within `radius` arcseconds."""
        body = f"-source={self.catalogue}\n-out.max=1\n-c={ra:.8f}{dec:+.8f}\n-c.rs={radius:g}"
        url = f"{self.server.rstrip('/')}/viz-bin/votable"
        return self.client.read(url, self._has_rows, "POST", data=body.encode())

    def _has_rows(self, reply: Reply) -> bool:
        from astropy.io import votable

        # An error page must never pass for "no match": that would let a test source through.
        try:
            document = ElementTree.fromstring(reply.content)
            parsed = votable.parse(io.BytesIO(reply.content), verify="ignore")
        except ElementTree.ParseError, ValueError:
            raise DownloadError(f"{reply.url} sent no VOTable") from None
        # A complaint comes with status 200, at any depth, as an attribute or as text.
        notes = [
            (each.get("name", ""), " ".join(f"{each.get('value', '')} {each.text or ''}".split()))
            for each in document.iterfind(".//{*}INFO")
        ]
        if said := [text for name, text in notes if _COMPLAINT.search(f"{name}={text}")]:
            cause = " ".join(text.removeprefix("ERROR") for text in said).strip()[:200]
            if _NO_SUCH_CATALOGUE.search(cause):
                raise InputError(f"VizieR refused --match {self.catalogue}: {cause}")
            raise DownloadError(f"{reply.url} answered: {cause.rstrip('.')}")
        return any(len(table.array) for table in parsed.iter_tables())
