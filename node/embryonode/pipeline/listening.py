"""The DICOM port, joined to the store."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from embryonode.config import Config
from embryonode.intake.listener import Listener
from embryonode.intake.profiles import load_profiles
from embryonode.pipeline.clock import Clock
from embryonode.pipeline.receiving import Receiving
from embryonode.store.folder import Store

log = structlog.get_logger()


@contextmanager
def listening(config: Config, store: Store, clock: Clock) -> Iterator[int]:
    """Gives the port that is bound."""
    receiving = Receiving(config, store, load_profiles(config.profiles_dir), clock)
    dicom = config.dicom
    listener = Listener(
        dicom.ae_title,
        str(dicom.host),
        dicom.port,
        receiving.receive,
        allowed_senders=dicom.allowed_senders,
        other_titles=config.ae_titles,
        max_associations=dicom.max_associations,
        max_object_bytes=dicom.max_object_megabytes << 20,
    )
    listener.start()
    log.info("listening", ae_title=dicom.ae_title, host=str(dicom.host), port=listener.port)
    try:
        yield listener.port
    finally:
        listener.stop()
