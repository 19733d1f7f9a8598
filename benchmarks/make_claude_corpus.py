#!/usr/bin/env python3
"""Write a synthetic Claude Code projects directory of a given size.

    make_claude_corpus.py OUT_DIR --mb 100 [--seed 1]

Prints one JSON object with the number of sessions and of true turns. A true turn
is a prompt a person typed, or all the prose of one assistant message id. Subagent
files, tool traffic, thinking, injected context and repeated lines are not turns.
Abandoned branches count. The same seed and size give the same bytes. 1 MB = 10**6.
"""

import argparse
import base64
import json
import random
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

_VOCABULARY = (
    "the a of to and in that for with this it is we can should then after before "
    "orchard ledger basket route season parcel shelf harbour lantern recipe ticket "
    "module function test query index column cache queue worker schema field value "
    "check rename move split merge sort filter count measure update remove explain "
    "slow empty missing wrong stable simple large first last next café naïve 地図 🌱"
)
WORDS = _VOCABULARY.split()
NAMES = [w for w in WORDS if w.isascii() and len(w) > 3]
PROJECTS = ["orchard", "ledger-api", "harbour-ui", "recipe-box", "ticket-desk", "atlas"]


class Corpus:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        counted = (
            "sessions turns user_turns assistant_turns files subagent_files "
            "empty_files lines bytes tool_result_bytes prose_bytes"
        )
        self.stats = dict.fromkeys(counted.split(), 0)
        self.code_pool = [self.code_line() for _ in range(20000)]

    def uid(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def token(self, prefix):
        return f"{prefix}_{self.rng.getrandbits(96):024x}"

    def size(self, mu, sigma, cap):
        return max(1, min(cap, int(self.rng.lognormvariate(mu, sigma))))

    def prose(self, words):
        parts = []
        while words > 0:
            n = self.rng.randint(5, 16)
            parts.append(" ".join(self.rng.choices(WORDS, k=n)).capitalize() + ".")
            parts.append(self.rng.choice([" ", " ", " ", "\n\n", "\n- "]))
            words -= n
        return "".join(parts[:-1])

    def code_line(self):
        a, b, c = self.rng.choices(NAMES, k=3)
        return "    " * self.rng.randint(0, 3) + self.rng.choice(
            [
                f'{a}_{b} = load_{c}("{a}", limit={self.rng.randint(1, 999)})',
                f"def {a}_{b}({c}):",
                f"return {a}.{b}[{c!r}]",
                f"# {a} the {b} by {c}",
                "",
            ]
        )

    def code(self, lines):
        return "\n".join(self.rng.choices(self.code_pool, k=lines))


class Log:
    """The lines of one transcript file."""

    def __init__(self, corpus, session, cwd, clock, agent=None):
        self.c, self.session, self.cwd, self.clock, self.space = corpus, session, cwd, clock, agent
        self.parent, self.lines, self.bytes = None, [], 0

    def stamp(self):
        self.clock += timedelta(milliseconds=self.c.rng.randint(20, 9000))
        return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def push(self, data):
        self.lines.append(data)
        self.bytes += len(data)
        return len(data)

    def raw(self, record):
        return self.push(json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n")

    def add(self, kind, **fields):
        record = {
            "parentUuid": self.parent,
            "isSidechain": bool(self.space),
            "userType": "external",
            "cwd": self.cwd,
            "sessionId": self.session,
            "version": "2.1.42",
            "gitBranch": "main",
            "type": kind,
            **fields,
            "uuid": self.c.uid(),
            "timestamp": self.stamp(),
        }
        if self.space:
            record["agentId"] = self.space
        self.parent = record["uuid"]
        return self.raw(record)

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def count(self, role, *texts):
        if not self.space:
            self.c.stats["turns"] += 1
            self.c.stats[role + "_turns"] += 1
            self.c.stats["prose_bytes"] += len("\n\n".join(texts).encode())

    def assistant(self, blocks, model="claude-sonnet-4-5", **fields):
        c = self.c
        message_id, request = c.token("msg"), c.token("req")
        for block in blocks:  # one line per block, all sharing the message id
            self.add(
                "assistant",
                requestId=request,
                **fields,
                message={
                    "id": message_id,
                    "type": "message",
                    "role": "assistant",
                    "model": model,
                    "content": [block],
                    "stop_reason": None,
                    "stop_sequence": None,
                    "usage": {
                        "input_tokens": c.rng.randint(1, 40),
                        "output_tokens": c.rng.randint(1, 900),
                        "cache_creation_input_tokens": c.rng.randint(0, 9000),
                        "cache_read_input_tokens": c.rng.randint(0, 90000),
                        "service_tier": "standard",
                    },
                },
            )
        texts = [b["text"] for b in blocks if b["type"] == "text" and b["text"].strip()]
        if texts and model != "<synthetic>":
            self.count("assistant", *texts)

    def tool_step(self):
        c, r = self.c, self.c.rng
        blocks, call = [], c.token("toolu")
        path = f"{self.cwd}/src/{r.choice(NAMES)}.py"
        if r.random() < 0.15:
            blocks += [
                text("\n\n"),
                {
                    "type": "thinking",
                    "thinking": c.prose(c.size(4.2, 0.8, 900)),
                    "signature": base64.b64encode(r.randbytes(400)).decode(),
                },
            ]
        if r.random() < 0.45:
            blocks += [text(c.prose(c.size(2.8, 0.6, 150))) for _ in range(1 + (r.random() < 0.05))]
        n = c.size(3.9, 1.2, 2000)
        body, name = c.code(n), r.choice(["Read", "Read", "Bash", "Bash", "Edit"])
        if name == "Read":
            args = {"file_path": path}
            shown = "\n".join(f"{i:6}→{line}" for i, line in enumerate(body.split("\n"), 1))
            extra = {
                "type": "text",
                "file": {"filePath": path, "content": body, "numLines": n, "startLine": 1, "totalLines": n},
            }
        elif name == "Bash":
            if r.random() < 0.02:
                body += "\x1b[32mok\x1b[0m\x00"
            args, shown = {"command": f"make {r.choice(NAMES)}", "description": c.prose(5)}, body
            extra = {"stdout": body, "stderr": "", "interrupted": False, "isImage": False}
        else:
            old, new = c.code(6), c.code(8)
            args, shown = {"file_path": path, "old_string": old, "new_string": new}, f"Edited {path}"
            extra = {
                "filePath": path,
                "oldString": old,
                "newString": new,
                "originalFile": body,
                "structuredPatch": [],
                "userModified": False,
                "replaceAll": False,
            }
        self.assistant([*blocks, {"type": "tool_use", "id": call, "name": name, "input": args}])
        c.stats["tool_result_bytes"] += self.user(
            [{"type": "tool_result", "tool_use_id": call, "content": shown}], toolUseResult=extra
        )

    def exchange(self):
        c, r = self.c, self.c.rng
        prompt, roll = c.prose(c.size(3.2, 0.9, 1200)), r.random()
        self.clock += timedelta(seconds=r.randint(10, 900))
        if not self.space:
            self.raw(
                {
                    "type": "file-history-snapshot",
                    "messageId": c.uid(),
                    "isSnapshotUpdate": False,
                    "snapshot": {"messageId": c.uid(), "trackedFileBackups": {}, "timestamp": self.stamp()},
                }
            )
        if roll < 0.015:
            picture = base64.b64encode(r.randbytes(c.size(11.5, 0.7, 750_000))).decode()
            self.user(
                [
                    {
                        "type": "image",
                        "source": {"type": "base64", "media_type": "image/png", "data": picture},
                    },
                    text(prompt),
                ]
            )
        elif roll < 0.15:
            self.raw(
                {
                    "type": "queue-operation",
                    "operation": "enqueue",
                    "content": prompt,
                    "timestamp": self.stamp(),
                    "sessionId": self.session,
                }
            )
            self.user(
                [text("<ide_opened_file>Open in the editor: src/main.py</ide_opened_file>"), text(prompt)]
            )
        else:
            self.user(prompt)
        self.count("user", prompt)
        for _ in range(c.size(1.9, 0.9, 60)):
            self.tool_step()
        roll = r.random()
        if roll < 0.06:
            self.user([text("[Request interrupted by user for tool use]")])
        elif roll < 0.08:
            self.assistant([text("API Error: 529 busy")], model="<synthetic>", isApiErrorMessage=True)
        else:
            self.assistant([text(c.prose(c.size(4.6, 0.7, 1500)))])
            self.add("system", subtype="turn_duration", durationMs=r.randint(900, 90000), isMeta=False)

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(self.lines))
        for key, n in (("files", 1), ("lines", len(self.lines)), ("bytes", self.bytes)):
            self.c.stats[key] += n


def text(value):
    return {"type": "text", "text": value}


def write_session(c, root, budget):
    r = c.rng
    cwd = "/home/user/code/" + r.choice(PROJECTS)
    folder = root / cwd.replace("/", "-")
    start = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=r.randrange(180 * 86400))
    log, earlier = Log(c, c.uid(), cwd, start), []
    while not log.lines or log.bytes < budget:
        log.exchange()
        earlier.append(log.parent)
        roll = r.random()
        if roll < 0.10:  # a local slash command
            log.user("<local-command-caveat>Local output follows.</local-command-caveat>", isMeta=True)
            log.user(
                "<command-name>/cost</command-name>\n<command-message>cost</command-message>\n"
                "<command-args></command-args>"
            )
            log.user("<local-command-stdout>Total: 0.12</local-command-stdout>")
        elif roll < 0.13:  # compaction
            logical, log.parent, earlier = log.parent, None, []
            log.add(
                "system",
                subtype="compact_boundary",
                content="Conversation compacted",
                level="info",
                logicalParentUuid=logical,
                compactMetadata={"trigger": "auto", "preTokens": 150000},
            )
            log.user("This session is being continued. " + c.prose(700), isCompactSummary=True)
        elif roll < 0.16:  # rewind
            log.parent = r.choice(earlier)
        elif roll < 0.17:  # reopening writes some lines a second time
            for line in log.lines[-4:]:
                log.push(line)
        elif roll < 0.23:  # a subagent, filed under its parent's session id
            sub = Log(c, log.session, cwd, log.clock, agent=f"a{r.getrandbits(64):016x}")
            sub.exchange()
            sub.save(folder / log.session / "subagents" / f"agent-{sub.space}.jsonl")
            c.stats["subagent_files"] += 1
            budget -= sub.bytes
    log.raw({"type": "summary", "summary": c.prose(5), "leafUuid": log.parent})
    log.save(folder / f"{log.session}.jsonl")
    c.stats["sessions"] += 1
    if r.random() < 0.1:
        Log(c, "", cwd, start).save(folder / f"{c.uid()}.jsonl")
        c.stats["empty_files"] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--mb", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.out.exists() and any(args.out.iterdir()):
        sys.exit(f"{args.out} is not empty")
    corpus, target = Corpus(args.seed), int(args.mb * 1_000_000)
    while (left := target - corpus.stats["bytes"]) > 0:
        write_session(corpus, args.out, min(left, corpus.size(12.5, 1.2, 20_000_000)))
    print(json.dumps(corpus.stats))


if __name__ == "__main__":
    main()
