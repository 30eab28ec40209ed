"""`embryonode prune`."""

from embryonode.cli.commands.keeping.turns import in_turn
from embryonode.cli.messages import megabytes
from embryonode.cli.options import ConfigFile, DryRun
from embryonode.cli.store import command_line, configured_store


def prune(config: ConfigFile = None, dry_run: DryRun = False) -> None:
    """Apply retention now. A running node does so by itself."""
    from embryonode.pipeline.keeping import policy_of
    from embryonode.store.keeping import retention

    with configured_store(config) as (settings, store), in_turn(store):
        by, policy = command_line(), policy_of(settings)
        pruned = retention.prune(store, policy, by, dry_run=dry_run)
        retention.drop_orphans(store, policy, by.at, pruned, dry_run=dry_run)
    print(
        f"{'Would remove' if dry_run else 'Removed'} {megabytes(pruned.size_bytes)}: images "
        f"{pruned.images} (of embryos {pruned.embryos}), quarantined objects {pruned.quarantined}, "
        f"stray files {pruned.orphans}."
    )
    if pruned.unfinished:
        print(f"Embryos that are old enough, but whose work is not done: {pruned.unfinished}.")
    if policy.images_days is None:
        print("Images are kept for ever, since `storage.keep_images_days` is not set.")
