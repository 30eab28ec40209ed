"""The spreadsheets of a watched folder. Each describes its own folder and those below."""

from pathlib import Path

from embryonode.errors import EmbryonodeError
from embryonode.exports.manifests import workbooks
from embryonode.exports.manifests.manifest import Manifest
from embryonode.exports.manifests.tables import MissingColumnError
from embryonode.exports.names import read_slide
from embryonode.exports.watching.share import Share, Stamp, stamp_of

SUFFIXES = (".csv", ".tsv", *workbooks.SUFFIXES)


class Sheets:
    def __init__(self, share: Share, root: Path, elsewhere: Path | None) -> None:
        self._share, self._root, self._elsewhere = share, root, elsewhere
        self._read: dict[tuple[Path, str], dict[Path, tuple[Stamp | None, Manifest | str]]] = {}
        self.unsettled: set[tuple[Path, str]] = set()
        if elsewhere:
            self.read(elsewhere, None, 0)

    def scope(self, sheet: Path) -> tuple[Path, str]:
        """The folder that it describes, and the slide, if it is named after one."""
        if sheet == self._elsewhere:
            return self._root, ""
        return sheet.parent, read_slide(sheet.stem)

    def is_one(self, file: Path) -> bool:
        return file.suffix.lower() in SUFFIXES or file == self._elsewhere

    def read(self, sheet: Path, stamp: Stamp | None, now: float) -> None:
        in_scope = self._read.setdefault(self.scope(sheet), {})
        in_scope.pop(sheet, None)
        if stamp:
            self._share.follow(sheet, stamp, now)
        try:
            if stamp or sheet == self._elsewhere:
                in_scope[sheet] = stamp, Manifest(sheet)
        except MissingColumnError as error:  # An incubator also exports tables of temperatures.
            if sheet == self._elsewhere:
                in_scope[sheet] = stamp, str(error)
        except EmbryonodeError as error:
            in_scope[sheet] = stamp, str(error)

    def look(self, now: float) -> None:
        if (sheet := self._elsewhere) and self._read[self.scope(sheet)][sheet][0] is None:
            self._share.unsettle(sheet, now)  # No folder that is listed would show it coming.
        changing = filter(self.is_one, self._share.unsettled)
        self.unsettled = {self.scope(each) for each in changing if stamp_of(each)}

    def over(self, scopes: set[tuple[Path, str]], now: float) -> list[Manifest] | None:
        """None while one is changing. Raises if one is unreadable: it may say something else."""
        sheets = {at: it for scope in scopes for at, it in self._read.get(scope, {}).items()}
        changed = [at for at, (stamp, _) in sheets.items() if stamp_of(at) != stamp]
        for sheet in changed:
            self._share.unsettle(sheet, now)
        if changed or scopes & self.unsettled:
            return None
        manifests = []
        for sheet in sorted(sheets):
            if isinstance(manifest := sheets[sheet][1], str):
                raise EmbryonodeError(manifest)
            manifests.append(manifest)
        return manifests
