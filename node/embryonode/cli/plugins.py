"""`embryonode plugins`."""

import typer

app = typer.Typer(help="Inspect plugins.", no_args_is_help=True)


@app.command("list")
def list_plugins() -> None:
    """Show the analysers in the order that they run, and any plugin that could not be loaded."""
    from embryonode.analysis.plugins import load_plugins

    plugins = load_plugins()
    for analyser in plugins.analysers:
        print(f"{analyser.name} {analyser.version}")
        print(f"  provides: {', '.join(analyser.provides)}")
        print(f"  needs:    {', '.join(analyser.needs) or 'nothing'}")
    for name, reason in plugins.failures.items():
        print(f"{name}\n  not loaded: {reason}")
    if plugins.failures:
        raise typer.Exit(1)
