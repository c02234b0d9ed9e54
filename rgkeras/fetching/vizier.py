"""Cone searches in the catalogues of CDS's VizieR."""

import io
from dataclasses import dataclass

from rgkeras.errors import InputError
from rgkeras.fetching.client import Client, DownloadError, Reply

SERVER = "https://vizier.cds.unistra.fr"
MIRABEST = "J/MNRAS/466/4346/table1"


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

        try:
            document = votable.parse(io.BytesIO(reply.content), verify="ignore")
        except ValueError:
            # An error page must never pass for "no match": that would let a test source through.
            raise DownloadError(f"{reply.url} sent no VOTable") from None
        errors = [each.value for each in document.iter_info() if each.name == "Error"]
        if errors or any(each.value == "ERROR" for each in document.iter_info()):
            raise InputError(f"VizieR refused --match {self.catalogue}: {' '.join(errors)[:200]}")
        return any(len(table.array) for table in document.iter_tables())
