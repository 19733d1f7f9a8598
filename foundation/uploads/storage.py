"""A file as rows of the database, written and read a megabyte at a time."""

import io
import zlib
from typing import IO, Any

from alembic_client.errors import Invalid
from alembic_client.files.inputs import File
from alembic_client.text import clean
from foundation.uploads.models import Chunk, Upload, UploadedFile

CHUNK_BYTES = 2**20


def save_file(upload: Upload, name: str, size: int, stream: IO[bytes]) -> None:
    file = upload.files.create(name=clean(name), size=size)
    for number, block in enumerate(iter(lambda: stream.read(CHUNK_BYTES), b"")):
        file.chunks.create(number=number, data=zlib.compress(block, 1))


def list_files(upload: Upload) -> list[File]:
    return [_as_file(file) for file in upload.files.order_by("id")]


def delete_upload(upload: Upload) -> None:
    # A few chunks at a time, so that other writers never wait behind a gigabyte.
    chunks = Chunk.objects.filter(file__upload=upload)
    while ids := list(chunks.values_list("pk", flat=True)[:16]):
        Chunk.objects.filter(pk__in=ids).delete()
    upload.delete()


def _as_file(file: UploadedFile) -> File:
    return File(file.name, tuple(file.name.split("/")), file.size, lambda: io.BufferedReader(_Reader(file)))


class _Reader(io.RawIOBase):
    """Seekable, as a zip is read from its end."""

    def __init__(self, file: UploadedFile) -> None:
        self._file = file
        self._position = 0
        self._number = -1
        self._block = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        start = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._file.size}[whence]
        if start + offset < 0:
            raise OSError("Seek before the start of the file")
        self._position = start + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._file.size:
            return 0
        number, offset = divmod(self._position, CHUNK_BYTES)
        if number != self._number:
            chunk = self._file.chunks.filter(number=number).first()
            if chunk is None:
                raise Invalid("The upload has been deleted. Upload it again.")
            self._number, self._block = number, zlib.decompress(chunk.data)
        data = self._block[offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
