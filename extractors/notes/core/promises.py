"""The phrases that promise, assign or ask for work."""

from alembic_client.meetings.patterns import Pattern, any_of
from extractors.notes.core import verbs

_ADVERBS = any_of("""just also then definitely certainly quickly personally still now first really actually go_ahead_and
make_sure_(?:to|i) be_sure_to (?:try|aim|plan)_(?:to|and) do_my_best_to go_and um uh like basically happily gladly
kind_of sort_of you_know at_least after_(?:this|the)_(?:call|meeting)
 tambem ja entao mesmo mesma so ainda logo te lhes? me se""")
_ADV = rf"(?:(?:[,…]? |-){_ADVERBS}\b){{0,4}}+"
_DOING = rf"{_ADV}(?:,|…|\.\.\.)? (?!{verbs.IDLE}(?!\w))"
_WORK = rf"{_DOING}(?:{verbs.WORK_EN}|{verbs.INFINITIVE_PT})\b"
_IN_CHARGE = r"(?:responsavel|encarregad[oa]|a cargo)"
_I_WILL = rf"i{_ADV}(?:'ll| will| shall|(?:'m| am){_ADV} (?:going to|gonna)| (?:promise|commit) to)"
_I_OFFER = any_of("i_can let_me (?:i'm_|i_am_|i'd_be_|^)happy_to i_(?:need|plan)_to i'll_(?:need|have)_to")
_NO_VERB = any_of("the an? his her their this that me us you all everyone probably likely present")
_WE_WILL = any_of("""we'll we_will we(?:'re|_are)_(?:going_to|gonna) a_gente_vai nos_vamos
(?:temos|alguem_tem)_(?:de|que)
(?:we|someone|somebody)_(?:needs?_to|ha(?:ve|s)_to|must) (?:precisamos|alguem_precisa|e_preciso)(?:_de)?""")
_THEY_WILL = any_of(""",?_you'll 'll _will _(?:is|are)_going_to 's_going_to _(?:has_)?agreed_to
_(?:has_)?(?:volunteered|offered)_to _is_to _took_(?:an|the)_action(?:_item)?_to
,?_(?:voce|tu)_vais? _vai _vao _ira _fic(?:a|ou)_de _(?:se_comprometeu|comprometeu-se)_a""")
# A kind that ends in "dated" is too weak alone, and counts only with a due date.
_CUES = {
    "said": (rf"\b{_I_WILL}{_DOING}(?!(?:the|an?|i|we|it|uh|um)\b)(?P<verb>[a-z]+)",),
    "offer": (rf"\b{_I_OFFER}{_DOING}(?P<offered>{verbs.FOLLOW_UP_EN})\b",),
    # Minutes leave out the speaker's "I".
    "noted": (rf"^(?:will|going to|to|plans? to|planning to){_WORK}",),
    "mine": (
        r"\b(?:is|are|'s) on me(?= to |\W*$| and )|\bmy (?:action(?: item)?|to-?do|homework|task this \w+) is\b",
        r"\b(?:is|'s) on my (?:to-?do|list|plate)\b",
        rf"^ill{_WORK}",
        r"\bi can (?:take (?:that|this|it|care)|handle|own|do (?:that|it))\b",
        r"\b(?:leave (?:it|that) (?:with|to) me|i'm on it|(?:that's|that is|it's) on me)\b",
        rf"\b(?:vou(?: eu)?|irei|fico de|comprometo(?:-me)? a){_DOING}(?:[a-z]*[aeio]r|[a-z]+[aei](?=-l[oa]))\b",
        rf"\b(?:{verbs.FUTURE_STEM_PT}ei\b|fico {_IN_CHARGE}|eu fico com (?:isso|isto|ess|est|[oa]s? ))",
        r"\b(?:deix[ae] (?:isso )?comigo|deixa que eu|me encarrego|encarrego-me|(?:trato|cuido) (?:eu )?dis[st]o)",
    ),
    # Portuguese promises in the present tense, which also tells of habits.
    "present": (rf"\beu{_DOING}{verbs.I_DO_PT}\b",),
    "mine_dated": (
        rf"(?:^|(?<=, )|(?<=amanha )|(?<=hoje )|(?<=\bte )|(?<=entao )){verbs.I_DO_PT}\b(?! d[eoa]s? )",
        rf"\b(?:i (?:can|need to|have to|must)|let me|posso|tenho (?:de|que)|preciso(?: de)?){_WORK}",
    ),
    "shared": (rf"\b{_WE_WILL}(?={_WORK}){_DOING}(?P<shared_verb>[a-z]+)",),
    "shared_dated": (
        rf"\b(?:let's|vamos|iremos){_WORK}",
        r"\b(?:needs? to|has to|must) be \w+(?:ed|ne|nt)\b",
    ),
    # In the rest, the owner's name stands just before the cue.
    "theirs": (
        f"{_THEY_WILL}{_WORK}",
        r" (?:is|will be) (?:responsible for|in charge of)",
        rf" (?:fica|ficou|vai ficar|sera) {_IN_CHARGE}| {verbs.FUTURE_STEM_PT}a\b",
    ),
    # In minutes, any verb will do after somebody who was there.
    "assigned": (rf" (?:will|to|is (?:going|planning) to|plans to){_DOING}(?!{_NO_VERB}\b)[a-z]+",),
    "told": (rf",? (?:please|por favor),?{_DOING}(?:{verbs.WORK_EN}|{verbs.DOES_PT}|[a-z]+e)\b",),
    "told_dated": (rf",(?: voce| tu)?{_DOING}(?:{verbs.WORK_EN}|{verbs.DOES_PT}s?)\b",),
    "theirs_dated": (
        rf" (?:(?:needs |has )?to|precisa(?: de)?|tem (?:de|que)|deve){_WORK}",
        rf" {verbs.DOES_PT}\b",
    ),
}
CUE = Pattern("|".join(f"(?P<{kind}>{'|'.join(cues)})" for kind, cues in _CUES.items()))
# Words that leave no doubt, whatever is said around them.
TAKEN = Pattern(
    r"\bi(?:'ll| will| can|'m going to|'m gonna) take (?:an|the|that|(?:this|that|it) as an) (?:action|ai)\b"
)
# These take on work without saying what it is.
ACCEPTANCE = Pattern(
    any_of(r"""i[\w']*_(?:\w+_)?(?:take|take_care_of|handle|own|do|on)_(?:it|that|this)(?:_one)?
    (?:leave|that|it).{0,14}_me deix[ae]_(?:isso_)?comigo (?:eu_)?(?:trato|cuido)_(?:eu_)?dis[st]o""")
    + r"(?:\W*| (?:and|e) )"
)
REQUEST = Pattern(
    rf"\b(?:(?:can|could|will|would) you(?: please)?|podes?|poderia|podias?|consegues?)(?: por favor)?{_WORK}"
)
