"""Made-up input."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from employees.core.definition import Definition
from employees.services import save_employee
from foundation.accounts.actors import COMMAND_LINE
from memory import storage
from memory.access import memory_lock
from memory.core.records import TEXT_KEYS, Draft, Origin, Store
from memory.services import add_record
from tests import environment

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
MODEL = "claude-sonnet-5-5"  # $2 in and $10 out per million tokens.
START = datetime(2026, 3, 2, 10, tzinfo=UTC)


def shared_data(name):
    folder = ROOT.parent / "shared" / "data" / name
    if not folder.is_dir():
        is_expected = environment.is_strict and (ROOT.parent / "shared").is_dir()
        reason = f"Other people's sample data is not beside this checkout, in ../shared/data/{name}"
        (pytest.fail if is_expected else pytest.skip)(reason)
    return folder


def remember(text, store="semantic", agent="ana", **fields):
    role = {"role": "user"} if store == "transcript" else {}
    return add_record(
        actor=COMMAND_LINE, store=Store(store), space=agent, record={TEXT_KEYS[store]: text, **role, **fields}
    )


def propose(text, agent="ana", ident="proposal"):
    draft = Draft(agent, ident, Store.SEMANTIC, Origin.PROPOSED, START, text, agent, confidence=0.4)
    with memory_lock():
        return storage.append([draft])[0]


def employee_file(ident="ana", stores=(), agents=None, model=MODEL, identity="You keep the books.", **keys):
    memory = {
        "stores": list(stores),
        **({} if agents is None else {"agents": agents}),
        **keys.pop("memory", {}),
    }
    return {
        "id": ident,
        "soul": {"identity": identity, "modelPreferences": {"primary": model}},
        "memory": memory,
        **keys,
    }


def hire(*arguments, **options):
    definition = Definition.model_validate(employee_file(*arguments, **options))
    return save_employee(actor=COMMAND_LINE, definition=definition)[0]


def skill_text(name, body="Do it well.", description="A skill."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content))
    return folder


def as_bytes(content):
    """Bytes stay, text is UTF-8, an object is JSON, and a list is JSON Lines."""
    if isinstance(content, list):
        return "".join(json.dumps(line) + "\n" for line in content).encode()
    return (
        content
        if isinstance(content, bytes)
        else (content if isinstance(content, str) else json.dumps(content)).encode()
    )


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def upload(name, content):
    return SimpleUploadedFile(name, as_bytes(content))


def claude_lines(*texts, session="s1", start=START, first=0, **extra):
    """Alternating turns, the person's first."""
    lines = []
    for number, text in enumerate(texts, first):
        role = "assistant" if number % 2 else "user"
        message = {"role": role, "content": [{"type": "text", "text": text}]}
        lines.append(
            {
                "type": role,
                "sessionId": session,
                "uuid": f"{session}-line-{number}",
                "timestamp": (start + timedelta(seconds=number)).isoformat(),
                "cwd": "/srv/garden",
                "message": message
                | ({"id": f"msg-{session}-{number}", "model": MODEL} if number % 2 else {}),
                **extra,
            }
        )
    return lines


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
}


def claude_call(number, tool, arguments, error=None, session="s1", result="Output that is not kept"):
    """A tool call and its result."""
    line = {"sessionId": session, "timestamp": START.isoformat(), "cwd": "/srv/garden"}
    call = {"type": "tool_use", "id": f"call-{session}-{number}", "name": tool, "input": arguments}
    answer = {
        "type": "tool_result",
        "tool_use_id": call["id"],
        "content": error or result,
        "is_error": bool(error),
    }
    return [
        line | {"type": role, "uuid": f"{call['id']}-{role}", "message": {"role": role, "content": [block]}}
        for role, block in (("assistant", call), ("user", answer))
    ]
