import pytest

from lowdim._routines import direct


@pytest.fixture(params=["small", "tiled"])
def either_route(request, monkeypatch):
    """Small matrices skip the tile, unless a test takes them the way of large ones."""
    if request.param == "tiled":
        monkeypatch.setattr(direct, "_SMALL_TERMS", 0)
