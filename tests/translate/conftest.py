import pytest


@pytest.fixture(autouse=True)
def quiet(context, capfd):
    """No translation writes to the standard streams."""
    yield
    assert capfd.readouterr() == ("", "")
