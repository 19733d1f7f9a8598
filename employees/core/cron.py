"""When a cron expression fires. cronsim handles daylight saving as Debian's cron does."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim


def times_after(cron: str, zone: str, moment: datetime) -> Iterator[datetime]:
    """Yield the times after a moment at which a cron line fires, in UTC."""
    times = (time.astimezone(UTC) for time in CronSim(cron, moment.astimezone(ZoneInfo(zone))))
    return (time for time in times if time > moment)  # Not the first of an hour that the clocks repeat.


def in_words(cron: str) -> str:
    return CronSim(cron, datetime(2024, 1, 1, tzinfo=UTC)).explain()


def most_in_a_month(cron: str, zone: str) -> int:
    start = datetime(2023, 12, 31, 12, tzinfo=UTC)
    whole, (_, hours, *days) = CronSim(cron, start), cron.split()
    # Twelve years hold every weekday on which a 31-day month can begin.
    dates = takewhile(lambda day: day.year < 2036, CronSim(" ".join(["0", "0", *days]), start))
    busiest = max(Counter((day.year, day.month) for day in dates).values(), default=1)
    repeated_hour = zone != "UTC" and (hours.startswith("*") or cron.startswith("*"))
    return (busiest * len(whole.hours) + repeated_hour) * len(whole.minutes)
