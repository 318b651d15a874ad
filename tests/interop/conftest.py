import pytest

from project import Project


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.close()
