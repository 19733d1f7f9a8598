"""The server's address, for the links that the command line prints."""

from django.conf import settings

DEFAULT = "http://127.0.0.1:8000"


def remember_address(address: str) -> None:
    (settings.HOME / "address").write_text(address)


def link_to(path: str) -> str:
    remembered = settings.HOME / "address"
    address: str = settings.PUBLIC_URL or (remembered.read_text().strip() if remembered.exists() else DEFAULT)
    return address + path
