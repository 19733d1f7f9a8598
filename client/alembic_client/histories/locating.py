"""Which project each of an import's sessions is in."""

from functools import cache

from alembic_client.histories.masking import mask_repository
from alembic_client.histories.repositories import read_repository
from alembic_client.projects import Certainty, KnownFolders, Repository, main_folder, name_remote


class Locator:
    """For one import. `on_disk` is for files that are read on the machine where their sessions ran."""

    def __init__(self, known: KnownFolders, *, on_disk: bool) -> None:
        self.known = known
        self.look_at = cache(read_repository) if on_disk else lambda folder: None

    def locate(self, folder: str, remote: str = "") -> Repository:
        found = self.look_at(folder)
        if name := name_remote(remote):
            found = Repository(name, found.root if found else main_folder(folder), Certainty.REMOTE)
        found = found or self.known.guess(folder)
        self.known.learn(folder, found)
        return mask_repository(found)
