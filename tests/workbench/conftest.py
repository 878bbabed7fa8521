import threading
from contextlib import closing

import pytest

from bnlab.workbench.bench import Bench
from bnlab.workbench.server import Server
from bnlab.workbench.store import Store
from bnlab.workbench.work import Work
from tests.workbench.users import AtBrowser, Client, InPython


@pytest.fixture
def user(tmp_path):
    """Does what the browser would ask for, in this process."""
    (tmp_path / "store").mkdir()
    return InPython(Work(Store(tmp_path / "store")), tmp_path)


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One for all the tests, since its worker takes seconds to start."""
    with closing(Bench(tmp_path_factory.mktemp("bench"))) as bench:
        server = Server(bench)
        thread = threading.Thread(target=server.run)
        thread.start()
        yield server
        server.stop()
        thread.join()


@pytest.fixture
def client(served):
    client = Client(served.address)
    client.ask("/cancel", "")
    assert client.do("start_afresh") == ""
    return client


@pytest.fixture
def screen(client, tab, tmp_path):
    return AtBrowser(tab, client.address, tmp_path)
