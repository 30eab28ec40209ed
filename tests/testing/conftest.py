import pytest

from embryonode.testing.scaffold import scaffold


@pytest.fixture
def package(tmp_path):
    """Gives the scaffold, with these lines first in its `analyse`."""

    def make(*lines):
        folder = scaffold("acme", tmp_path)
        file, start = folder / "embryonode_acme/analyser.py", "def analyse(self, embryo):\n"
        added = "".join(f"        {line}\n" for line in lines)
        file.write_text(file.read_text().replace(start, start + added))
        return folder

    return make
