import contextlib

import pytest

from prelude import engine


@pytest.fixture(scope="module")
def client(settings, image):
    image("python")
    with contextlib.closing(engine.connect(settings)) as client:
        yield client
