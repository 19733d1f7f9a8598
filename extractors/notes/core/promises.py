"""The phrases that promise, assign or ask for work."""

from extractors.notes.core import verbs
from extractors.notes.core.patterns import Pattern, any_of

_ADVERBS = any_of("""just also then definitely certainly quickly personally still now first really actually go_ahead_and
make_sure_(?:to|i) tambem ja entao mesmo mesma so ainda logo te lhes? me se""")
_ADV = rf"(?:[ -]{_ADVERBS}\b){{0,3}}+"
_DOING = rf"{_ADV} (?!{verbs.IDLE}(?!\w))"
_WORK = rf"{_DOING}(?:{verbs.WORK_EN}|{verbs.INFINITIVE_PT})\b"
_IN_CHARGE = r"(?:responsavel|encarregad[oa]|a cargo)"
_I_WILL = rf"i{_ADV}(?:'ll| will| shall|(?:'m| am){_ADV} (?:going to|gonna)| (?:promise|commit) to)"
_WE_WILL = any_of("""we'll we_will we(?:'re|_are)_going_to a_gente_vai nos_vamos (?:temos|alguem_tem)_(?:de|que)
(?:we|someone|somebody)_(?:needs?_to|ha(?:ve|s)_to|must) (?:precisamos|alguem_precisa|e_preciso)(?:_de)?""")
_THEY_WILL = any_of(""",?_you'll 'll _will _(?:is|are)_going_to 's_going_to _(?:has_)?agreed_to _volunteered_to _is_to
,?_(?:voce|tu)_vais? _vai _vao _ira _fic(?:a|ou)_de _(?:se_comprometeu|comprometeu-se)_a""")
# A kind that ends in "dated" is too weak alone, and counts only with a due date.
_CUES = {
    "mine": (
        rf"\b{_I_WILL}(?! the\b| a\b){_DOING}[a-z]+",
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
    "shared": (rf"\b{_WE_WILL}{_WORK}",),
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
    "told": (rf",? (?:please|por favor),?{_DOING}(?:{verbs.WORK_EN}|{verbs.DOES_PT}|[a-z]+e)\b",),
    "told_dated": (rf",(?: voce| tu)?{_DOING}(?:{verbs.WORK_EN}|{verbs.DOES_PT}s?)\b",),
    "theirs_dated": (
        rf" (?:(?:needs |has )?to|precisa(?: de)?|tem (?:de|que)|deve){_WORK}",
        rf" {verbs.DOES_PT}\b",
    ),
}
CUE = Pattern("|".join(f"(?P<{kind}>{'|'.join(cues)})" for kind, cues in _CUES.items()))
# These take on work without saying what it is.
ACCEPTANCE = Pattern(
    any_of(r"""i[\w']*_(?:\w+_)?(?:take|take_care_of|handle|own|do|on)_(?:it|that|this)(?:_one)?
    (?:leave|that|it).{0,14}_me deix[ae]_(?:isso_)?comigo (?:eu_)?(?:trato|cuido)_(?:eu_)?dis[st]o""")
    + r"(?:\W*| (?:and|e) )"
)
REQUEST = Pattern(
    rf"\b(?:(?:can|could|will|would) you(?: please)?|podes?|poderia|podias?|consegues?)(?: por favor)?{_WORK}"
)
