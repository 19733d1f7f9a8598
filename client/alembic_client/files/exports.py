"""The files that an export writes, to a folder for the command line or a zip for the web."""

import tempfile
import time
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from alembic_client.errors import Invalid


@dataclass(frozen=True)
class Output:
    path: str
    chunks: Iterable[bytes]
    executable: bool = False


def write_folder(outputs: Iterable[Output], folder: Path) -> list[str]:
    """Replace each file in one step, so that a failed export leaves an earlier one whole."""
    folder = folder.expanduser()
    if folder.is_file():
        raise Invalid(f"{folder} is a file. Name a folder to write to.")
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for output in outputs:
        target = folder / output.path
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.part")
        try:
            with draft.open("wb") as stream:
                stream.writelines(output.chunks)
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            if output.executable:
                draft.chmod(draft.stat().st_mode | 0o111)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        written.append(output.path)
    return written


def write_zip(outputs: Iterable[Output]) -> IO[bytes]:
    buffer = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(buffer, "w") as archive:
        for output in outputs:
            info = zipfile.ZipInfo(output.path, time.localtime()[:6])
            info.compress_type = zipfile.ZIP_DEFLATED
            info.external_attr = (0o100755 if output.executable else 0o100644) << 16
            with archive.open(info, "w", force_zip64=True) as member:
                member.writelines(output.chunks)
    buffer.seek(0)
    return buffer
