"""Verdicts as Markdown for people."""

import re

from extractors.triage.core.verdict import TriageEvidence, Verdict

LACKS = {"steps": "steps to reproduce", "version": "the version", "expected": "the expected result"}


def render_markdown(verdicts: list[Verdict]) -> str:
    return "\n\n".join(map(_section, verdicts)) or "There are no issues in the input."


def explain(verdict: Verdict) -> list[tuple[str, str, str, list[TriageEvidence]]]:
    """Return each conclusion's heading, value, remark and evidence, for Markdown and the page alike."""

    def grounds(about: str, value: str = "") -> list[TriageEvidence]:
        return [one for one in verdict["evidence"] if one["about"] == about and value in ("", one["value"])]

    doubt = ""
    if verdict["type"] == "unclear":
        doubt = "the evidence is evenly split" if grounds("type") else "no words point to a type"
    default = "" if grounds("priority") else "no words raise or lower it"
    return [
        ("Type", verdict["type"], doubt, grounds("type")),
        ("Priority", verdict["priority"], default, grounds("priority")),
        *(("Label", label, "", grounds("label", label)) for label in verdict["labels"]),
    ]


def _section(verdict: Verdict) -> str:
    number = "" if verdict["number"] is None else f"{verdict['number']}: "
    lines = [f"## {number}{_literal(verdict['title'] or 'No title')}", ""]
    for heading, value, remark, evidence in explain(verdict):
        shown = value if re.fullmatch("[a-z]+", value) else _literal(value)
        lines.append(f"- **{heading}:** {shown}" + (f" ({remark})" if remark else ""))
        lines += [
            f"  - {_literal(one['words'])} ({one['place']}, {one['weight']:+g}): {_literal(one['quote'])}"
            for one in evidence
        ]
    if verdict["missing"]:
        lines.append(f"- **Missing:** {', '.join(LACKS[detail] for detail in verdict['missing'])}")
    return "\n".join(lines)


def _literal(text: str) -> str:
    """A code span: pasted into a tracker, it makes no link, image or mention, as escaped text still can."""
    text = " ".join(text.split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    gap = " " if "`" in text else ""
    return f"{fence}{gap}{text}{gap}{fence}"
