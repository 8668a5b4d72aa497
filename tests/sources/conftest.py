import json
import shutil
from contextlib import contextmanager

import pytest


@pytest.fixture
def copy_of(example_data, tmp_path):
    """A copy of an example dataset, to damage."""
    return lambda name: shutil.copytree(example_data / name, tmp_path / name)


@pytest.fixture
def editing():
    @contextmanager
    def edit(path):
        content = json.loads(path.read_text())
        yield content
        path.write_text(json.dumps(content))

    return edit
