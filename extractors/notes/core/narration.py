"""Telling work for after the meeting from what a presenter or a chair is doing in it."""

from alembic_client.meetings.patterns import Pattern, any_of, words
from extractors.notes.core import verbs
from extractors.notes.core.sentences import Sentence

_LATER = words(r"""offline async\w* after(?:wards?|_(?:this|that_meeting|the_(?:call|meeting)|we_(?:finish|hang_up)))
later_(?:today|this) next_(?:time|meeting|call|sprint|step) this_sprint (?:an?|the|my)_action(?:_item)? asap
as_soon_as_(?:i_can|possible) over_the_weekend (?:coming|next_(?:few|couple(?:_of)?))_(?:days|weeks)""")
_NOW = words(r"""here(?!_(?:by|on)) right_now for_now real(?:ly)?_quick(?:ly)? briefly
(?:in|for)_(?:just_)?a_(?:sec|second|moment|minute|bit)
(?:in|into|to|on)_(?:the_)?(?:zoom_|meeting_)?chat
(?:my|the|your)_screen (?:next|this|that|last|previous)_slide for_(?:example|instance) as_an_example
(?:this|the)_(?:demo|presentation|talk)(?=\W*$) later_on (?:we|you)_can_see you'll_see in_the_(?:notes|minutes)
no_chat (?:na|minha)_tela aqui rapidinho""")
_RUNNING_THE_CALL = Pattern(
    any_of(r"""(?:give|do|run)_(?:\w+_){0,3}(?:demo|overview|update|intro\w*|recap|summary|rundown|context|tour)
    take_(?:\w+_)?(?:notes|minutes|over|you_through|a_(?:step|second|minute|moment|question|stab_at_answer))
    give_(?:\w+_){1,2}(?:minutes?|seconds?|time|back|floor) (?:bring|pull|open)_(?:\w+_)?up(?!_(?:with|at|an?)\b)
    (?:run|talk)_(?:\w+_)?through
    share_(?:my|the|this)_(?:\w+_)?(?:screen|slides|window|tab|desktop)
    (?:call_on|read_(?:it_|this_)?out|move_(?:us|to|over|along))
    (?:add|note|point_out|raise|report|respond|reply|ask|share)(?:_that|_one_\w*_?thing|_a_question|_you)?(?=\W*$|,)
    add_(?:that_(?:we|i|the|it|there)|to_(?:that|what)) close_(?:the|this)_(?:meeting|call|queue) kick_off""")
    + r"\b"
)
_ASKED_NOW = words(r"""you_(?:please_)?(?:tell|speak|talk_(?:about|us)|read|present|move|open|clarify|confirm_that)
(?:give|take)_(?:us|me) take_(?:the_)?(?:notes|minutes) bigger smaller louder""")
_SHOWING = words(r"""(?:you|we)_can_see you'll_see you_see (?:my|the)_screen slides? demo click\w* scroll\w*
(?:over|right|down|up|in)_here here_(?:we|you|i|is) show_you tutorial""")
_FOLLOW_UP = Pattern(rf"{verbs.FOLLOW_UP_EN}\b")
_WORK = Pattern(
    rf"(?:{verbs.WORK_EN}|do (?:it|that|so|the|a|some)|have|go (?:through|over)|be|start \w+ing)\b"
)
_CUT_OFF = Pattern(r"\w+ (?:an?|the|some|my|to)\W*")
_AT_ONCE = words("now quickly")
_CASUAL = words("just going_to gonna try")
_REACH = 4


def is_showing(sentences: list[Sentence], index: int) -> bool:
    """Whether the speaker is in the middle of showing something."""
    one = sentences[index]
    near = sentences[max(index - _REACH, 0) : index] + sentences[index + 1 : index + _REACH + 1]
    return not one.is_written and any(
        other.speaker == one.speaker and _SHOWING.re.search(other.plain) for other in near
    )


def is_for_later(subject: str, action: str, *, is_dated: bool, is_presenting: bool) -> bool:
    """Return whether a speaker promises something for after the call.

    `subject` is such as "i'm just going to", and `action` is the rest of the clause, from its verb.
    """
    if _CUT_OFF.re.fullmatch(action):
        return False
    if _RUNNING_THE_CALL.re.match(action):
        return is_dated and "today" not in action
    if _LATER.re.search(f"{subject} {action}"):
        return True
    if is_dated and ("today" not in action or _WORK.re.match(action)):
        return True
    if _NOW.re.search(action[:100]) or _AT_ONCE.re.search(subject[-25:]):
        return False
    if _FOLLOW_UP.re.match(action):
        return True
    is_casual = _CASUAL.re.search(subject[-25:])
    return not (is_presenting or is_casual) and bool(_WORK.re.match(action))


def is_about_the_call(request: str) -> bool:
    """Return whether a request is done as soon as it is asked, as in "can you make it bigger?"."""
    return not _LATER.re.search(request) and bool(_NOW.re.search(request) or _ASKED_NOW.re.search(request))


def is_follow_up(action: str) -> bool:
    return bool(_FOLLOW_UP.re.match(action)) and not _NOW.re.search(action[:100])
