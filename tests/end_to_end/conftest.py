import shutil

import pytest

from tests.end_to_end.commands import ID_SYSTEM, PATIENT_ID, run
from tests.peers.orthanc import running_orthanc
from tests.requirements import ROOT, program


@pytest.fixture
def medplum(medplum):
    medplum.add_patient(ID_SYSTEM, PATIENT_ID)
    return medplum


@pytest.fixture
def orthanc(tmp_path):
    with running_orthanc(tmp_path / "orthanc") as orthanc:
        orthanc.add_modality("EMBRYONODE")
        yield orthanc


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that what is installed is what is being tested."""
    git, copy = program("git", "git"), tmp_path_factory.mktemp("repository")
    listed = run(
        "ls-files", "-z", "--cached", "--others", "--exclude-standard", program=git, cwd=ROOT
    )
    for name in filter(None, listed.split("\0")):
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Test"]):
        run(*words, program=git, cwd=copy)
    return copy
