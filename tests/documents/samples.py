RULE = "Never run npm install here, since the lockfile belongs to pnpm."
CLAIM = "Use pnpm and never npm install, since the lockfile belongs to pnpm."
CLAUDE = f"""# Shop

## Packages

- {RULE}

## Tests

```sh
# Not a heading
make test
```
"""
NYGARD = """# 2. Use Redis for jobs

Date: 2025-02-12

## Status

{status}

## Context

Jobs must start within a second.

## Decision

We will keep the queue
of jobs in Redis.

## Consequences

One more service.
"""
ACCEPTED = NYGARD.format(status="Accepted")
MADR = """---
status: "superseded by [ADR-0007](0007-x.md)"
date: 2025-04-01
---
# Store money as cents

## Context and Problem Statement

Floats lose cents.

## Considered Options

* Floats
* [Integer cents](https://example.com) - exact
* Decimal strings

## Decision Outcome

Chosen option: "Integer cents", because floats round.

### Consequences

* Good, because sums are exact
"""
FREE = "# Deploys\n\n**Status:** proposed\n\nFridays went badly.\n\nSo we decided to deploy only on weekday mornings.\n"
