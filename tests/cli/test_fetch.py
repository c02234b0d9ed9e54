from tests.fetching import services
from tests.loopback import closed_url, serving


def test_skyview(cli, tmp_path):
    (tmp_path / "sources.csv").write_text("x;y;Maj\n10,5;2;20\n11;-70;20\n12;2;5\n")
    command = ["fetch", "skyview", tmp_path / "sources.csv", "--out", tmp_path / "out"]
    command += ["--columns", "ra=x,dec=y", "--where", "Maj>15", "--rate", 100]
    with serving(services.skyview) as service:
        printed = cli(*command, "--server", closed_url(), status=1)
        assert printed.splitlines()[-1].startswith("error: http://127.0.0.1")
        printed = cli(*command, "--server", service.url)
    assert f"Downloading 2 cutouts of VLA FIRST (1.4 GHz) from {service.url}" in printed
    assert f"{tmp_path / 'out' / 'catalogue.csv'}: 1 saved, 1 with no data." in printed


def test_gibs(cli, tmp_path):
    command = ["fetch", "gibs", "MODIS_Terra_CorrectedReflectance_TrueColor", "--out", tmp_path]
    command += ["--box", "-18,27,-17,28", "--dates", "2020-09-26..2020-09-27", "--rate", 100]
    with serving(services.gibs) as service:
        printed = cli(*command, "--server", service.url)
    assert f"Downloading 2 tiles at 245 m a pixel from {service.url}" in printed
    assert len(list(tmp_path.glob("*.tif"))) == 2
