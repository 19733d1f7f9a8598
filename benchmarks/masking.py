"""Scores masking on the model-labelled texts, counts its masks on real sessions, and times it.

python -m benchmarks.masking score [--show] [--commit REF]
python -m benchmarks.masking real FOLDER [--show] [--commit REF]
python -m benchmarks.masking hostile [--commit REF]
python -m benchmarks.masking scan [--records 1000000]

FOLDER holds Claude Code session files. `--commit` measures the rules of another commit instead.
"""

import argparse
import importlib
import io
import json
import subprocess
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

from more_itertools import chunked

import alembic_client
from benchmarks.harness import ALEMBIC, measure, report, scratch, start_django
from tests.support.labelled_secrets import HOSTILE, read_examples

Mask = Callable[[str], tuple[str, list[str]]]
FILLINGS, LABELS = 5, ("secrets", "harmless")


def load_mask(commit: str | None) -> Mask:
    if not commit:
        return importlib.import_module("alembic_client.masking").mask
    archive = subprocess.check_output(["git", "archive", commit, "client/alembic_client/masking"])
    with scratch() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder)
        alembic_client.__path__.insert(0, str(folder / "client/alembic_client"))
        return importlib.import_module("alembic_client.masking").mask


def score(mask: Mask, show: bool) -> None:
    for part in ("tuning", "held-out"):
        secrets, harmless = (list(read_examples(f"{part}-{label}", FILLINGS)) for label in LABELS)
        missed = [one for one in secrets if not one.is_hidden_in(mask(one.text)[0])]
        false = [one for one in harmless if mask(one.text)[1]]
        report(
            part,
            secrets=len(secrets) // FILLINGS,
            found=1 - len(missed) / len(secrets),
            harmless=len(harmless) // FILLINGS,
            false=len(false) / len(harmless),
        )
        if show and part == "tuning":  # Tuning on the held-out part's mistakes would spoil it.
            for one in {one.template: one for one in missed + false}.values():
                print("  missed" if one in missed else "  false ", repr(mask(one.text)[0]))


def read_texts(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(folder.rglob("*.jsonl")):
        for entry in map(json.loads, path.read_bytes().splitlines()):
            content = entry.get("message", {}).get("content", [])
            for block in [{"text": content}] if isinstance(content, str) else content:
                if text := block.get("text"):
                    yield "turns", text
                elif command := block.get("input", {}).get("command"):
                    yield "commands", command
                elif isinstance(output := block.get("content"), str):
                    yield "errors" if block.get("is_error") else "other output", output


def seconds_for(mask: Mask, texts: Sequence[str], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        for text in texts:
            mask(text)
        times.append(time.process_time() - started)
    return min(times)


def real(mask: Mask, folder: Path, show: bool) -> None:
    every = list(read_texts(folder))
    for group in sorted({group for group, _ in every}):
        texts = [text for name, text in every if name == group]
        masked = [mask(text) for text in texts]
        size, seconds = sum(map(len, texts)), seconds_for(mask, texts, 9)
        report(
            group,
            texts=len(texts),
            characters=size,
            masks=Counter(kind for _, kinds in masked for kind in kinds),
            ns_a_character=round(seconds / size * 1e9),
            us_a_text=round(seconds / len(texts) * 1e6, 1),
        )
        for text, (after, kinds) in zip(texts, masked, strict=True):
            if show and kinds:
                print(
                    *(f"  {line[:200]}" for line in set(after.split("\n")) - set(text.split("\n"))), sep="\n"
                )


def hostile(mask: Mask) -> None:
    rows = []
    for piece in HOSTILE:
        small, large = (seconds_for(mask, [piece * (size // len(piece))], 2) for size in (20_000, 200_000))
        rows.append((large, large / small, piece))
    for seconds, growth, piece in sorted(rows, reverse=True)[:5]:
        report(repr(piece), us_a_character=seconds / 0.2, for_ten_times_the_text=growth)


def scan(records: int) -> None:
    with scratch():
        measure(sys.executable, "-c", f"import benchmarks.masking as m; m.fill({records})")
        start_up, whole = (
            measure(ALEMBIC, *words, "--json") for words in (["job", "list"], ["secret", "scan"])
        )
        report("start-up", cpu=start_up.cpu, peak_mb=start_up.peak_mb)
        report("scan", cpu=whole.cpu, peak_mb=whole.peak_mb, report=whole.output[:60])


def fill(records: int) -> None:
    """With the labelled texts: one in a hundred is a secret, and each of the others has a look-alike."""
    start_django()
    from memory import storage
    from memory.access import memory_lock
    from memory.core.records import Draft, Origin, Store

    secrets, harmless = (cycle(one.text for one in read_examples(f"tuning-{label}")) for label in LABELS)
    now, kind = datetime.now(UTC), (Store.TRANSCRIPT, Origin.IMPORTED)
    for numbers in chunked(range(records), 5000):
        texts = ((n, next(harmless if n % 100 else secrets)) for n in numbers)
        with memory_lock():
            storage.insert(
                [Draft("team", f"t{n}", *kind, now, text, "ada", {"role": "user"}) for n, text in texts]
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("score", "real", "hostile", "scan"))
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--commit")
    parser.add_argument("--records", type=int, default=1_000_000)
    given = parser.parse_args()
    mask = load_mask(given.commit)
    if given.what == "score":
        score(mask, given.show)
    elif given.what == "real":
        real(mask, given.folder or parser.error("`real` needs a folder."), given.show)
    elif given.what == "scan":
        scan(given.records)
    else:
        hostile(mask)


if __name__ == "__main__":
    main()
