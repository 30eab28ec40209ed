from embryonode.exports.watching.untaken import Untaken

DICOM = bytes(128) + b"DICM"


def considered(folder, files):
    untaken = Untaken()
    for name, content in files.items():
        (folder / name).write_bytes(content)
        untaken.consider(folder / name)
    return untaken


def test_dicom_under_any_name_and_unread_formats_are_shown_and_strays_are_not(tmp_path):
    files = {"IM0001": DICOM, "wells.ZIP": b"PK", "Thumbs.db": bytes(200), "log.txt": b"37.0"}
    reasons = {at.name: why for at, why in considered(tmp_path, files).reasons().items()}
    assert reasons.keys() == {"IM0001", "wells.ZIP"}
    assert "embryonode send" in reasons["IM0001"]
    assert reasons["wells.ZIP"].startswith(".zip files are not read")


def test_a_folder_is_shown_once_until_its_last_such_file_has_gone(tmp_path):
    untaken = considered(tmp_path, dict.fromkeys(("1.2.3", "1.2.4", "a.dcm"), DICOM))
    for _ in range(3):
        [shown] = untaken.reasons()
        shown.unlink()
    assert untaken.reasons() == {}
