"""The verbs of work, and the phrases that only look like it. All are written for folded text."""

from alembic_client.meetings.patterns import any_of

WORK_EN = any_of("""add address analy[sz]e announce approve archive arrange ask assign audit benchmark book brief bring
build buy call cancel change chase check circulate clean close collect compare compile complete configure confirm
contact coordinate correct create debug delete deliver deploy design dig do document double-check draft draw drive
e-?mail escalate estimate evaluate export file fill finali[sz]e find finish fix follow forward gather get give
handle hire implement inform install interview investigate invite kick launch lead let_\\w+_know look make measure
meet merge message migrate monitor move negotiate notify open order organi[sz]e own patch pay phone pick ping plan
post prepare present print publish pull push put raise reach read record redo refactor release remind remove renew
reply report request reschedule research reserve resend resolve respond review revise rewrite roll rotate run
schedule send set share ship sign sort speak submit summari[sz]e sync take talk tell test track train translate
update upgrade upload validate verify work write circle loop poke tag nudge flag log link comment rebase revert
rework rename reword edit amend adjust clarify incorporate include provide propose suggest solicit drop cut bump
land tackle try_(?:it|that|this)_out reproduce triage retest rerun refine polish split convert port enable disable
apply attend explore figure study sketch outline capture identify determine define come_up connect touch_base
start_on distribute produce generate integrate replace reopen redraft restore continue_(?:to_)?work\\w*""")
_MAKE = any_of("open create raise make put log start add post leave write do set push update")
_PAPERWORK = any_of("""issues? prs? pull_requests? tickets? bug proposal poll thread comment e-?mail invite meeting
docs? documentation patch spec readme""")
# Work that is hardly ever done while others watch.
FOLLOW_UP_EN = any_of(rf"""send resend e-?mail forward circulate distribute follow[-_]?up reach_out contact ping poke
nudge chase message notify circle_back loop_\w+ touch_base get_back get_in_touch report_back
let_(?:\w+_){{1,2}}know reach_\w+_out get_you keep_\w+_(?:posted|updated)
(?:talk|speak|check|sync|meet|coordinate|work|connect|confirm)_(?:up_|in_)?with
(?:talk|speak)_to_(?!you|th(?:is|at)\b)\w+
ask_(?!you|a_|one|if_(?!you)|every|that|this|for)\w+ look_into
look_at_(?:\w+_){{1,2}}(?:issue|pr|bug) dig_into investigate research double[-_]check
find_out draft fix merge implement finish address rework rewrite document
write_(?:\w+_)?up schedule reschedule organi[sz]e arrange book review rebase submit file prepare work_on take_care_of
put_(?:\w+_)?together (?:take|have)_(?:a|another)_(?:closer_)?look take_(?:an?|the|that)_action
take_(?:it|that|this)_(?:on|to)
(?:bring|raise)_(?:it|that|this)_(?:up_)?(?:with|at|to_the) comment_on
{_MAKE}_(?:\w+_){{0,3}}{_PAPERWORK}""")

_AR = """a[cg]?tualiz acompanh acert adicion agend ajust alinh alter analis apag apresent aprov arrum assin avali avis
busc cancel chec cham cobr coloc compartilh compr comunic configur confirm consert consult conta[c]?t contrat
convers convid coorden cri cuid desenh divulg document elabor encaminh encomend entreg envi estud execut fal fech
finaliz ger implement inform instal investig lanc levant lev lig mand marc migr mont mud negoci notific olh
organiz pag partilh pass peg pergunt pesquis planej prepar procur providenci public realiz reenvi registr regist
renov reserv retorn revis rod solicit termin test trabalh trat troc valid verific"""
_ER = "escrev reescrev resolv respond remov submet desenvolv devolv recolh"
_IR = "abr assum conclu defin emit imprim inclu reun traduz"
_STEM = any_of(f"{_AR} {_ER} {_IR}")
INFINITIVE_PT = (
    rf"(?:{any_of(_AR)}ar?|{any_of(_ER)}er?|{any_of(_IR)}ir?|"
    + any_of("fazer? refazer ver rever pedir corrigir redigir subir trazer dar conferir ler por")
    + ")"
)
I_DO_PT = rf"(?:{_STEM}o|{any_of('faco refaco vejo revejo peco corrijo redijo subo trago dou confiro leio')})"
DOES_PT = (
    rf"(?:{any_of(_AR)}a|{any_of(f'{_ER} {_IR}')}e|{any_of('faz reve corrige redige pede traz confere')})"
)
FUTURE_STEM_PT = rf"(?:{_STEM}[aei]r|{any_of('far rever corrigir redigir pedir trar dar conferir')})"

# What follows "I'll" or "vou" when it describes a state, runs the meeting or is a figure of speech.
IDLE = any_of(r"""not never no_longer
be(?!_(?:responsible|in_charge|taking_care|working_on|(?:send|creat|updat|upgrad|add|handl|prepar|writ)ing))
have(?!_(?:a_look|(?:\w+_){1,3}(?:ready|done|finished|fixed|by|to_you))) need want like love miss know feel bet
admit say guess assume imagine suppose hope try attempt think consider see agree disagree wait stay
go(?!_(?:through|over)) leave(?!_(?:\w+_)?(?:comments?|notes?|feedback|review))
lose forget remember survive live die sleep retire regret enjoy believe understand
pass repeat mention explain second stop pause mute unmute jump hop drop_off drop_out hang head step sign_off
log_off shut_up hand_(?:it_)?(?:over|back) turn_it_over
paste click scroll zoom skip demo demonstrate show highlight introduce interrupt echo chime
start(?:_with|_by|_off|_us|_the_(?:meeting|recording)|_recording|\W*$) begin kick_(?:us|things|it)_off
share_(?:my|the)_screen let_(?:you|\w+)_(?:go|speak|talk|finish|take|explain|continue|start)
tell_you_(?:what|why|this)
give_(?:you_(?:that|an_example)|(?:it|\w+)_(?:a_(?:few|minute|moment|second)|another_minute)) take_(?:that|it)_as
take_(?:your_word|a_(?:\w+_)?break|questions|(?:\w+_){1,2}off) keep_(?:it|this)_(?:short|brief|quick)
keep_(?:that|it|this)_in_mind make_(?:it|this)_quick
get_(?:started|going|to_that|back_to_(?:that|it)_in|there|used) come(?!_(?:up_with|back_to_you))
grab_(?:a_|some_)?(?:coffee|water|lunch) get_(?:a_|some_)?(?:coffee|water|lunch)
(?:talk|speak)_(?:to_you_)?(?:soon|later|then) talk_about catch_you call_it_a move_on walk_you show_you
look_(?:like|good) do_(?:my|our|his|her)_best work(?:_fine|_well|_for|\W*$)
take_(?:a_while|time|longer|about|\w+_(?:days|weeks|months)) make_(?:sense|a_difference) discuss cover_that_later
run_(?:out|late) open_the_(?:floor|meeting) record_th\w+_(?:call|meeting) ser estar
ficar(?!_(?:responsavel|encarregad[oa])) ter precisar querer gostar tentar pensar achar dizer admitir confessar
sair entrar chegar viajar almocar jantar dormir tirar_(?:ferias|folga) esperar aguardar desligar repetir explicar
comecar(?:_por|_pel[oa]|_com|_a_reuniao|\W*$) continuar parar mostrar perder conseguir poder saber tomar faltar
(?:com)?partilhar?_(?:\w+_){0,2}(?:tela|ecra) passar?_(?:a_palavra|a_bola|para|pra|ao)
dar_(?:um_exemplo|inicio|certo) deixar_(?:voces?|\w+_\w+_falar) ver(?:\W*$|_o_que) falar_(?:sobre|de|d[oa])
fazer_uma_(?:pausa|pergunta) la ai gravar_a_reuniao pegar_(?:um_)?(?:cafe|agua) olhar?\W*$
trabalho_(?:com|n[oa]|em) vejo(?!_(?:isso|isto|se|com)) (?:confirmo|informo|aviso)_que peco_(?:desculpas?|perdao)

(?:let|leave)_it_go \w+_(?:nothing|nobody|no_one|nada|ninguem)""")
