"""`embryonode send`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from embryonode.cli import options
from embryonode.cli.bars import progress_bars
from embryonode.cli.messages import Messages
from embryonode.errors import EmbryonodeError


def _pem(help_text: str) -> Any:
    return typer.Option(metavar="PEM", help=help_text)


def send(
    paths: options.Paths,
    host: Annotated[str, typer.Option(help="The PACS or node.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 11112,
    ae_title: Annotated[
        str, typer.Option("--ae-title", "--called-ae", help="The receiver's AE title.")
    ] = "EMBRYONODE",
    calling_ae: Annotated[str, typer.Option(help="This sender's AE title.")] = "EMBRYONODE_SEND",
    associations: Annotated[int, typer.Option(min=1, max=16, help="The most to use at once.")] = 4,
    timeout_seconds: Annotated[float, typer.Option(min=0.1, help="For each answer.")] = 30,
    tls: Annotated[bool, typer.Option("--tls", help="Encrypt. The next three imply it.")] = False,
    tls_ca_file: Annotated[Path | None, _pem("The authorities, if not the system's.")] = None,
    tls_certificate: Annotated[Path | None, _pem("This sender's certificate chain.")] = None,
    tls_key: Annotated[Path | None, _pem("Its key, with no passphrase.")] = None,
) -> None:
    """Send DICOM files to a PACS or a node by C-STORE, as they are."""
    from embryonode.exports.folders import find_files
    from embryonode.transport.calling import AssociationError
    from embryonode.transport.dimse import store_files
    from embryonode.transport.settings import Certificates
    from embryonode.transport.tls import client_context

    if bool(tls_certificate) != bool(tls_key):
        raise EmbryonodeError("Give both --tls-certificate and --tls-key.")
    pem = Certificates(tls_ca_file=tls_ca_file, tls_certificate=tls_certificate, tls_key=tls_key)
    context = client_context(pem) if tls or pem.names_certificates else None
    messages = Messages()
    found = find_files(paths, messages.problem, messages.note)
    files = [file.path for file in found if file.is_dicom and file.path.name.upper() != "DICOMDIR"]
    if images := [file.path for file in found if not file.is_dicom]:
        tell = messages.note if files else messages.problem
        tell(
            f"Image files such as {images[0]} are not sent. Run `embryonode convert` on them first."
        )
    if not files:
        raise EmbryonodeError("There are no DICOM files to send.")
    outcomes = store_files(
        files,
        host=host,
        port=port,
        called_ae=ae_title,
        calling_ae=calling_ae,
        timeout_seconds=timeout_seconds,
        associations=associations,
        tls=context,
    )
    stored = 0
    try:
        with closing(outcomes), progress_bars() as progress:
            progress("Sending", 0, len(files))
            for outcome in outcomes:
                if outcome.problem:
                    messages.problem(f"{outcome.path}: {outcome.problem}.")
                else:
                    stored += 1
                progress("Sending", stored, len(files))
    except AssociationError as error:
        messages.problem(str(error))
    print(f"{ae_title} stored {stored} of {len(files)} files.")
    messages.finish()
