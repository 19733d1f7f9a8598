"""The five JSONL logs, which carry memory out and in again with nothing lost."""

from memory.logs.exporting import export_logs
from memory.logs.importing import import_logs

__all__ = ["export_logs", "import_logs"]
