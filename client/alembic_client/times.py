"""Times in the one form that the product reads and writes: ISO 8601 in UTC."""

from datetime import UTC, datetime


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def format_optional_time(moment: datetime | None) -> str | None:
    return format_time(moment) if moment else None


def parse_time(text: str) -> datetime:
    """Read ISO 8601, as UTC where it names no zone. Raises ValueError."""
    moment = datetime.fromisoformat(text.strip().upper())
    if not 1900 <= moment.year <= 9000:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
