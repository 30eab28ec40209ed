import subprocess
import sys

CHECK = """
import gc, sys
from embryonode.analysis.starting import import_monai, starting
with starting():
    import_monai()
assert "monai.transforms" in sys.modules
assert not {"ignite", "matplotlib", "sklearn", "sympy", "transformers"} & sys.modules.keys()
assert not {"monai.auto3dseg", "monai.losses"} & sys.modules.keys()
assert gc.isenabled()
import monai.losses, sklearn
"""


def test_monai_comes_without_its_optional_packages_which_can_still_be_imported():
    subprocess.run([sys.executable, "-c", CHECK], check=True)
