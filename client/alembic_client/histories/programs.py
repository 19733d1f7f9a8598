"""Text that a program put in the person's role. One agent may run inside another, so all readers share the list.

Only known openings count, since people type markup too.
"""

import re

AGENT = "Another agent sent this. No person said it."
SCHEDULED = "A schedule or a heartbeat sent this. No person said it."
NOTICE = "The coding agent wrote this in the person's role. No person said it."
OUTPUT = "This is a shell command and its output. No person said it."
SUMMARY = "This is a model's summary of the session. No person said it."
PLUG_IN = "This is a memory plug-in's own session. No person took part in it."
COPY = "The coding agent copied this from an earlier turn or another agent's session."
MIXED = "A program added to what the person typed. Their own words are stored beside this."
REASONS = (AGENT, SCHEDULED, NOTICE, OUTPUT, SUMMARY, PLUG_IN, COPY, MIXED)


def _tags(names: str) -> str:
    return rf"<(?:{'|'.join(names.split())})[\s>]"


_OPENINGS = {
    AGENT: [
        _tags("teammate-message cross-session-message agent-message subagent_notification codex_delegation"),
        r"Another Claude session sent a message[^\n]{0,40}:",
        r"\[ASYNC DELEGATION |\[Delivered from ",
    ],
    SCHEDULED: [
        _tags("scheduled-task heartbeat"),
        r"<tick>|<<autonomous-loop|Automation: .*\nAutomation ID: ",
        r"\[(?:IMPORTANT|SYSTEM): You are running as a scheduled cron job|\[Cron delivery: ",
    ],
    OUTPUT: [
        r"<(?:local-command-(?:stdout|stderr)|bash-(?:input|stdout|stderr)|user_shell_command)>",
        r"I ran the following shell command:\n```sh\n",
        r"\[(?:IMPORTANT: |SYSTEM: )?Background process ",
    ],
    SUMMARY: [
        r"(?:<scratchpad>(?s:.*?)</scratchpad>\s*)?(?:```xml\s*)?<state_snapshot>",
        r"This session is being continued from a previous conversation that ran out of context",
        r"Another language model started to solve this problem and produced a summary",
        r"\[CONTEXT (?:COMPACTION|SUMMARY)\b|\[Your active task list was preserved",
    ],
    NOTICE: [
        _tags("task-notification codex_internal_context goal_context hook_prompt system_notification"),
        r"<(?:local-command-caveat|session-start-hook|user-prompt-submit-hook|goal|environment_context"
        r"|user_instructions|turn_aborted|recommended_plugins|skill|session_context|hook_context)>",
        r"\[Request interrupted by user|\[Cross-session \w+ notice\]|# AGENTS\.md instructions",
        r"Your claude\.ai usage limit has reset|Stop hook feedback:\n|System: Please continue\.\Z",
        r"Here is (?:a summary of changes in )?the user's editor context",
        r"This is the Gemini CLI\. We are setting up the context",
        r"\[Continuing toward (?:your standing goal|this kanban task)|\[Session was just handed off",
        r"You've reached the maximum number of tool-calling iterations|You just executed tool calls but returned",
        r"Continue from the compressed conversation context above",
    ],
}
_REASONS = list(_OPENINGS)
_OPENING = re.compile(r"\s*(?:" + "|".join(f"({'|'.join(some)})" for some in _OPENINGS.values()) + ")")
_TAG = re.compile(r"\s*<([\w-]+)> +\w")
_WRAPPER = re.compile(
    r"\s*<(ide_opened_file|ide_selection|ide_diagnostics|system-reminder|in-app-browser-context)(?: [^>]*)?>.*?</\1>",
    re.DOTALL,
)
_LAST_WRAPPER = re.compile(r"</(ide_opened_file|ide_selection|ide_diagnostics)>\Z")
_OBSERVER_FOLDER = re.compile(r"[\\/]\.claude-mem[\\/]observer-sessions")
_OBSERVER_PROMPT = re.compile(
    r"\s*(?:You are a Claude-Mem\b|Hello memory agent\b|<observed_from_primary_session>)"
)


def find_program(text: str) -> str:
    """Return why this is no person's, or "" if it may be."""
    found = _OPENING.match(text)
    if (tag := _TAG.match(text)) and f"</{tag[1]}" not in text and "\n" not in text.strip():
        return ""  # Someone is talking about the tag.
    return _REASONS[found.lastindex - 1] if found and found.lastindex else ""


def unwrap(text: str) -> str:
    """Return the text without the context that an editor put around it."""
    start = 0
    while wrapper := _WRAPPER.match(text, start):
        start = wrapper.end()
    text = text[start:].strip()
    while (closing := _LAST_WRAPPER.search(text[-30:])) and (at := text.rfind(f"\n<{closing[1]}>")) > 0:
        text = text[:at].rstrip()
    return text


def as_command(name: str, arguments: str) -> str:
    """Return a slash command as it was typed. Without arguments it says nothing."""
    return f"/{name.removeprefix('/')} {arguments.strip()}" if arguments.strip() else ""


def is_plug_ins(folder: str, first_prompt: str) -> bool:
    """Say whether a memory plug-in ran this session for itself."""
    return bool(_OBSERVER_FOLDER.search(folder) or _OBSERVER_PROMPT.match(first_prompt))
