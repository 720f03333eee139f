import pytest
import slicer

from standin import application

application.start()


@pytest.fixture(autouse=True)
def scene():
    """An empty scene. The test fails on any error that Slicer would only print, such as an exception in a slot."""
    yield slicer.mrmlScene
    errors = application.reset()
    assert not errors, "\n".join(errors)
