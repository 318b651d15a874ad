import pytest

pytest.register_assert_rewrite("jobs")

from jobs import PRICES
from scripted_model import ScriptedModel


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def prices(tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "lh.toml"
    path.write_text(PRICES)
    return path
