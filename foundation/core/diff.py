import difflib


def diff_lines(before: str, after: str) -> list[str]:
    """A unified diff with no file header. Each line starts with '+', '-', ' ' or '@@'."""
    return list(difflib.unified_diff(before.split("\n"), after.split("\n"), n=2, lineterm=""))[2:]
