"""`embryonode backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from embryonode.cli.commands.keeping.turns import in_turn
from embryonode.cli.messages import megabytes
from embryonode.cli.options import ConfigFile
from embryonode.cli.store import command_line, configured_store
from embryonode.errors import EmbryonodeError

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The backup's own folder.")]


def backup(folder: Folder, config: ConfigFile = None) -> None:
    """Copy the store, even while its node runs. A second time, only what is new is copied."""
    from embryonode.cli.bars import progress_bars
    from embryonode.store.keeping.backup import back_up

    with configured_store(config) as (_, store), in_turn(store), progress_bars() as progress:
        done = back_up(store, folder, command_line(), progress)
    size = megabytes(sum(each.size_bytes for each in done.listed))
    print(f"Backed up to {folder}: files {len(done.listed)} ({size}), newly copied {done.copied}.")
    if done.missing:
        paths = "".join(f"\n  {each}" for each in done.missing[:20])
        raise EmbryonodeError(
            f"The data folder has lost or damaged files: {len(done.missing)}. The backup holds "
            f"all the rest, and any copy of these that it had before.{paths}"
        )


def restore(
    folder: Folder,
    config: ConfigFile = None,
    check: Annotated[
        bool, typer.Option("--check", help="Verify every file of the backup, and restore nothing.")
    ] = False,
) -> None:
    """Make a new store from a backup, in the configuration's data_dir and database."""
    from embryonode.cli.bars import progress_bars
    from embryonode.config import load_config
    from embryonode.store.keeping import restore as restoring

    settings = load_config(config)
    with progress_bars() as progress:
        if check:
            manifest = restoring.check(folder, progress)
        else:
            manifest = restoring.restore(folder, settings.place, command_line(), progress)
    made = f"{manifest.made_at.astimezone(settings.time_zone):%Y-%m-%d %H:%M}"
    content = f"the backup of {made}, files {manifest.files} ({megabytes(manifest.size_bytes)})"
    if check:
        print(f"Whole: {content}.")
        return
    print(f"Restored to {settings.data_dir}: {content}.")
    print(
        f"If the node ran after {made}, send again the images that came since, and repeat each "
        "signature, correction, erasure and change of account. Never run the old store again."
    )
