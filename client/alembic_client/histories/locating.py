"""Which project each of an import's sessions is in."""

from functools import cache

from alembic_client.histories.masking import mask_repository
from alembic_client.histories.repositories import has_commit, read_first_commit, read_repository
from alembic_client.projects import Certainty, KnownFolders, Repository, main_folder, name_remote


class Locator:
    """For one import. `on_disk` is for files that are read on the machine where their sessions ran."""

    def __init__(self, known: KnownFolders, *, on_disk: bool) -> None:
        self.known = known
        self._look_at = cache(read_repository) if on_disk else lambda folder: None
        self._read_first_commit, self._mask = cache(read_first_commit), cache(mask_repository)

    def locate(self, folder: str, remote: str = "", commit: str = "") -> Repository:
        """Locate a session by its folder, and by the remote and the commit that its file records."""
        found, name = self._look_at(folder), name_remote(remote)
        # A clone that has the session's commit is its repository, though it may have another remote by now.
        is_here = found is not None and (
            name in ("", found.name)
            or (found.certainty == Certainty.REMOTE and has_commit(found.root, commit))
        )
        if found and is_here:
            found = found._replace(first_commit=self._read_first_commit(found.root))
        elif name:
            found = Repository(name, found.root if found else main_folder(folder), Certainty.REMOTE)
        found = found or self.known.guess(folder)
        self.known.learn(folder, found)
        return self._mask(found)
