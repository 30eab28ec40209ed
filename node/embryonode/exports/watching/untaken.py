"""The files in a watched folder that may show embryos, but are not taken from there."""

from collections import defaultdict
from pathlib import Path

from embryonode.exports.folders import UNREAD_SUFFIXES, is_dicom_file
from embryonode.exports.watching.share import stamp_of

_DICOM = "DICOM is not taken from here. Send its folder with `embryonode send`, and remove it."
_UNREAD = "{} files are not read. Export its images in another form, or unpack them, and remove it."


class Untaken:
    def __init__(self) -> None:
        self._files: dict[tuple[Path, str], dict[Path, None]] = defaultdict(dict)
        """By folder and reason."""

    def consider(self, file: Path) -> None:
        """Any settled file that is neither an image nor a spreadsheet. Most are strays."""
        suffix = file.suffix.lower()
        try:
            why = _UNREAD.format(suffix) if suffix in UNREAD_SUFFIXES else ""
            why = why or (_DICOM if is_dicom_file(file) else "")
        except OSError as error:
            why = f"It cannot be read: {error.strerror}."
        if why:
            self._files[file.parent, why][file] = None

    def reasons(self) -> dict[Path, str]:
        """One file stands for all that are like it in its folder, until the last has gone."""
        shown = {}
        for (folder, why), files in list(self._files.items()):
            while files and not stamp_of(next(reversed(files))):
                files.popitem()
            if files:
                shown[next(reversed(files))] = why
            else:
                del self._files[folder, why]
        return shown
