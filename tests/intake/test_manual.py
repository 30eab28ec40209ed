import re

from embryonode.intake.profiles import Reading, load_profiles
from tests.intake.objects import image, read
from tests.requirements import ROOT

MANUAL = (ROOT / "docs/reference/dicom-input.md").read_text(encoding="utf-8")


def test_the_manual_lists_what_a_profile_can_read():
    assert [key for key in Reading.model_fields if f"`{key}`" not in MANUAL] == []


def test_the_manuals_profile_joins_stills_of_several_studies(tmp_path):
    (tmp_path / "scope.toml").write_text(re.search(r"```toml(.*?)```", MANUAL, re.DOTALL)[1])
    stills = [
        image(SeriesDescription="E4", AccessionNumber="C9", StudyInstanceUID=study)
        for study in ("1.2.3", "1.2.4")
    ]
    assert len({read(each, load_profiles(tmp_path), "SCOPE").embryo_key for each in stills}) == 1
