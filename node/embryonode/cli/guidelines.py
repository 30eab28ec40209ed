"""`embryonode guidelines`."""

import typer

app = typer.Typer(help="Index the clinic's own guidelines, and search all.", no_args_is_help=True)
