"""Mixed jobs under faults, then a check of the promises: python -m benchmarks.faults [--jobs 200] [--server]

--server uses PostgreSQL, Redis, two web processes and two workers. Linux only. Exits with 1 if a promise is broken.
"""

import argparse
import json
import os
import random
import re
import resource
import threading
import time
from collections import Counter
from contextlib import ExitStack
from decimal import Decimal

import httpx2

from benchmarks.harness import report, scratch, start_django
from benchmarks.services import Services

PRIVATE = "private-words"
BUDGET_A_JOB = Decimal("0.06")
"""A third of what a call reserves, so that most calls are made before the budget runs out."""
DEADLINE_SECONDS = 300


class Model:
    """A provider that fails in every way, and notes each request that may have been billed."""

    def __init__(self, provider, seed):
        self.provider, self.random, self.billed = provider, random.Random(seed), Counter()
        self.is_down = False
        provider.default = self.answer

    def answer(self, request):
        from tests.support.provider import Reply

        mark = re.findall(r"job-\d+", json.dumps(request["messages"]))[-1]
        claim = f"We keep {mark} for good."
        text = (
            json.dumps({"records": [{"kind": "semantic", "text": claim, "quote": claim}]})
            if "output_config" in request
            else "Done."
        )
        fault = self.random.choices([None, 429, 529, 500, "cut", "drop", "hang"], [70, 8, 8, 3, 3, 2, 6])[0]
        fault = 500 if self.is_down else fault
        self.billed[mark] += fault not in (429, 529)
        if fault == "hang":
            threading.Timer(8, (gate := self.provider.gate()).set).start()
            return Reply(text, gate=gate)
        return Reply(status=fault) if isinstance(fault, int) else Reply(text, fault=fault or "")


class Trial:
    def __init__(self, installation, services, seed):
        self.installation, self.services, self.random = installation, services, random.Random(seed)
        count = 2 if services else 1
        self.servers = [installation.serve("--no-worker") for _ in range(count)]
        self.clients = [server.api() for server in self.servers]
        self.log = installation.home.with_name("workers.log")
        self.workers = [self.start_worker() for _ in range(count)]
        self.records, self.verdicts, self.imports, self.faults = [], {}, {}, Counter()

    def start_worker(self):
        with self.log.open("a") as log:
            return self.installation.start("worker", stdout=log, stderr=log)

    def ask(self, method, route, key="", **options):
        """As a careful client would: the same request, with the same key, until it gets an answer."""
        for _ in range(200):
            try:
                response = self.random.choice(self.clients).request(
                    method, route, headers={"Idempotency-Key": key}, **options
                )
                if response.status_code < 500:
                    return response
            except httpx2.TransportError:
                pass
            time.sleep(0.2)
        raise SystemExit(f"{route} never answered")

    def submit(self, number):
        from alembic_site.celery import app
        from tests.support.factories import MODEL, as_bytes, claude_lines

        mark, kind = f"job-{number}", ("turn", "chat", "import", "distillation")[number % 4]
        words = f"We keep {mark} for good. {PRIVATE}"
        if kind == "import":
            files = {"files": ("a.jsonl", as_bytes(claude_lines(*[PRIVATE] * 300, session=f"s{number}")))}
            response = self.ask(
                "POST", "/imports/sessions", files=files, data={"write": "true", "agent": "imports"}
            )
            self.imports[response.json()["id"]] = f"s{number}"
        elif kind == "chat":
            response = self.ask("POST", "/employees/ana/chat", mark, json={"message": words})
        else:
            body, route = {"goal": words}, ("/employees/ana/dry-run", "/employees/ana/runs")
            if kind == "distillation":
                record = {"id": mark, "role": "user", "text": words, "session": mark}
                self.ask(
                    "POST", "/memory/transcript", json={"agent": "team", "record": record}
                ).raise_for_status()
                self.records.append(mark)
                body = {"agent": "team", "sessions": [mark], "model": MODEL}
                route = ("/distillations/dry-run", "/distillations")
            response = self.ask(
                "POST",
                route[1],
                mark,
                json=body | {"digest": self.ask("POST", route[0], json=body).json()["digest"]},
            )
        if response.status_code == 202:
            job = response.json()
            try:
                app.send_task(job["kind"], args=[job["id"]], retry=False)
            except Exception:  # Redis is restarting.
                self.faults["second message not sent"] += 1
        self.faults["refused for budget"] += response.status_code == 402
        for pending in self.ask("GET", "/review?limit=1").json()["items"]:
            if self.ask("POST", "/review/approve", json={"agent": "team", "ids": [pending["id"]]}).is_success:
                self.verdicts[pending["id"]] = "approved"

    def inflict(self, fault):
        self.faults[fault] += 1
        if fault == "kill":
            index = self.random.randrange(len(self.workers))
            self.workers[index].kill()
            self.workers[index] = self.start_worker()
        elif fault == "writes fail":
            self.refuse_writes(True)
            time.sleep(1.5)
            self.refuse_writes(False)
        else:
            getattr(self.services, fault)()

    def refuse_writes(self, refusing):
        if self.services:
            return self.services.refuse_writes(refusing)
        for process in [*self.workers, *(server.process for server in self.servers)]:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0 if refusing else -1, -1))
        return None

    def run(self, count):
        from tests.support.factories import employee_file

        self.ask(
            "PUT", "/employees/ana", json=employee_file(stores=["episodic"], agents=["nobody"])
        ).raise_for_status()
        kinds = ["kill", "writes fail", *(["restart_redis", "restart_postgresql"] if self.services else [])]
        chaos = None
        for number in range(count):
            if number % 10 == 5:
                if chaos:
                    chaos.join()
                (
                    chaos := threading.Thread(target=self.inflict, args=[kinds[number // 10 % len(kinds)]])
                ).start()
            self.submit(number)
            time.sleep(0.25)
        chaos.join()

    def exhaust_budget(self, model, first):
        """Each call that fails from now on keeps its reservation, so the turns race for what is left."""
        model.is_down = True
        for number in range(4 * first, 8 * first, 4):
            if self.faults["refused for budget"] < 3:
                self.submit(number)
                time.sleep(0.25)

    def wait_for_jobs(self):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while time.monotonic() < deadline and self.rows(
            "SELECT 1 FROM jobs_job WHERE state IN ('queued', 'running')"
        ):
            time.sleep(1)

    def rows(self, statement):
        return self.installation.execute(statement)

    def broken_promises(self, model, budget):
        jobs = self.rows("SELECT id, state, error FROM jobs_job")
        turns = dict(
            self.rows("SELECT session, count(*) FROM memory_record WHERE agent = 'imports' GROUP BY session")
        )
        written = [
            ident for (ident,) in self.rows("SELECT ident FROM memory_record WHERE origin = 'written'")
        ]
        events = Counter(
            ident
            for (ident,) in self.rows(
                "SELECT ident FROM memory_event JOIN memory_record r ON r.id = record_id"
            )
        )
        [(charged,)] = self.rows("SELECT coalesce(sum(charged_usd), 0) FROM gateway_call")
        [(calls,)] = self.rows("SELECT count(*) FROM gateway_call WHERE state <> 'released'")
        logs = self.log.read_text() + "".join(server.log for server in self.servers)
        report(
            "jobs",
            **Counter(state for _, state, _ in jobs),
            verdicts=len(self.verdicts),
            charged=float(charged),
            budget=float(budget),
        )
        report("faults", **self.faults)
        promises = {
            "every job ended, with a reason if it didn't succeed": all(
                state == "done" or error for _, state, error in jobs
            ),
            "no job ended on an unexpected error": not [error for *_, error in jobs if "unexpected" in error],
            "enough calls reached the provider to prove anything": len(model.billed) > len(self.imports),
            "no call was sent twice": max(model.billed.values(), default=0) <= 1,
            "every call that may have been billed is charged": calls >= model.billed.total(),
            "the budget ran out": self.faults["refused for budget"] > 0,
            "the budget held": Decimal(str(charged)) <= budget,
            "each acknowledged record is there once": sorted(written) == sorted(self.records),
            "each acknowledged verdict is there once": set(self.verdicts) <= set(events)
            and set(events.values()) <= {1},
            "each finished import has every turn once": all(
                turns.get(self.imports[job]) == 300
                for job, state, _ in jobs
                if state == "done" and job in self.imports
            ),
            "the logs hold no key and no transcript": PRIVATE not in logs and "dummy-key" not in logs,
        }
        return [promise for promise, held in promises.items() if not held]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--server", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        from tests.support.installation import Installation
        from tests.support.provider import Provider

        services = stack.enter_context(Services()) if options.server else None
        provider, budget = stack.enter_context(Provider()), BUDGET_A_JOB * options.jobs
        os.environ.update(
            ANTHROPIC_API_KEY="dummy-key",
            ANTHROPIC_BASE_URL=provider.url,
            ALEMBIC_MONTHLY_BUDGET_USD=str(budget),
        )
        installation = stack.enter_context(
            Installation(folder / "home", database_url=services.database_url if services else "")
        )
        installation.env["ALEMBIC_REDIS_URL"] = services.redis_url if services else ""
        os.environ.update(installation.env)
        start_django(installation.env["ALEMBIC_DATABASE_URL"])
        model, trial = Model(provider, options.seed), Trial(installation, services, options.seed)
        trial.run(options.jobs)
        trial.wait_for_jobs()
        trial.exhaust_budget(model, options.jobs)
        trial.wait_for_jobs()
        if broken := trial.broken_promises(model, budget):
            print(
                trial.rows("SELECT kind, state, error FROM jobs_job WHERE state NOT IN ('done', 'waiting')")
            )
            raise SystemExit("Broken: " + "; ".join(broken))
        print("Every promise held.")


if __name__ == "__main__":
    main()
