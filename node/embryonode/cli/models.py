"""`embryonode models`."""

import typer

app = typer.Typer(help="Install and list models.", no_args_is_help=True)
