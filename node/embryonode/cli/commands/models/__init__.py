"""`embryonode models`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from embryonode.cli.commands.models.promotion import promote, rollback
from embryonode.cli.options import ConfigFile
from embryonode.errors import EmbryonodeError

app = typer.Typer(help="Install, list and promote models.", no_args_is_help=True)

ModelsDir = Annotated[
    Path | None,
    typer.Option("--dir", help="The models folder. By default, the one in your cache folder."),
]


@app.command()
def pull(
    source: Annotated[
        Path | None,
        typer.Option("--from", file_okay=False, exists=True, help="Copy from here, offline."),
    ] = None,
    language_model: Annotated[
        Literal["recommended", "small"] | None,
        typer.Option(help="Also a model to word rationales: 3.4 GB, or 0.7 GB for the small one."),
    ] = None,
    models_dir: ModelsDir = None,
) -> None:
    """Fetch the backbone and the sentence encoder by pinned hash, and export them."""
    from embryonode.cli.bars import progress_bars
    from embryonode.models import install
    from embryonode.models.downloads import default_models_dir
    from embryonode.models.language import LANGUAGE_MODELS

    models_dir = models_dir or default_models_dir()
    gguf = None
    with progress_bars() as progress:
        if language_model:
            model = LANGUAGE_MODELS[language_model]
            gguf = install.pull_language_model(model, models_dir, source=source, progress=progress)
        install.pull(models_dir, source=source, verify=True, progress=progress)
    print(f"The models are verified and ready in {models_dir}")
    if gguf:
        print("To use the language model, add this to your configuration:\n")
        print(f"[rationale]\nmodel = {json.dumps(str(gguf.absolute()), ensure_ascii=False)}")


@app.command("list")
def list_models(models_dir: ModelsDir = None, config: ConfigFile = None) -> None:
    """Show each live model's version and hash, and where its card is."""
    from embryonode.analysis.loading.plugins import load_plugins
    from embryonode.config import load_config
    from embryonode.models.bundle import CARD, LOCALISER, Bundle
    from embryonode.models.downloads import DOWNLOADS, is_intact, sha256_of
    from embryonode.store.learnt.candidates import live_models

    settings = load_config(config)
    models_dir = models_dir or settings.models_dir
    with load_plugins(settings=settings.plugins) as plugins:
        shipped = {name: task.bundle for name, task in plugins.tasks.items()}
    bundles = shipped | live_models(settings.place, settings.models)
    for folder in (LOCALISER, *filter(None, bundles.values())):
        try:
            model = Bundle.open(folder).identity
        except EmbryonodeError as error:  # A vendor's task may not have been trained yet.
            print(error)
            continue
        print(f"{model.name:32} {model.version:12} {model.sha256[:12]}  {folder / CARD}")
    for download in DOWNLOADS:
        intact = is_intact(download, models_dir)
        state = "installed" if intact else "run `embryonode models pull`"
        print(f"{download.filename:32} {download.revision[:7]:12} {download.sha256[:12]}  {state}")
    for path in sorted(models_dir.glob("*.gguf")):
        print(f"{path.name:32} {'':12} {sha256_of(path)[:12]}  installed")


app.command()(promote)
app.command()(rollback)
