"""The data folder."""

import logging
import os
from pathlib import Path

from groundwire.errors import ConfigError

log = logging.getLogger("groundwire")


def open_home(chosen: str | None) -> Path | None:
    """Make the data folder, for its owner alone. None means that the default one cannot be written."""
    if chosen:
        folder = Path(chosen).expanduser().absolute()
    else:
        import platformdirs

        folder = platformdirs.user_data_path("groundwire", appauthor=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK | os.X_OK):
            raise PermissionError("it is read-only")
    except OSError as error:
        problem = f"The data folder {folder} cannot be written ({error.strerror or error})."
        if chosen:
            raise ConfigError(f"{problem} Set GROUNDWIRE_HOME to one that can.") from None
        log.warning("%s The cache and the records stay in memory; set GROUNDWIRE_HOME to keep them.", problem)
        return None
    return folder
