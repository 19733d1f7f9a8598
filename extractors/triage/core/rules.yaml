# The built-in triage rules, in English and Portuguese. docs/notes.md explains the format.

boilerplate:
  - a clear and concise description
  - uma descrição clara e concisa
  - ^(please|) (describe|provide|explain) (the|a|your|what) (bug|problem|issue|feature|minimal|steps|clear)
  - ^steps to reproduce the behavio*
  - ^if applicable, add screenshots
  - ^add any other context
  - ^ex. I'm always frustrated when
  - ^(1. go to|2. click on|3. scroll down to) ...
  - ^4. see error
  - (os|browser|version|device) (:|) e.g
  - this issue tracker is only for
  - ^please (go|head) to (stack overflow|the forum|discussions)
  - ^if you (open|file|are opening|are filing) (a|an) (github|new|) issue
  - ^descreva (o|a|aqui)

rules:
  # Bugs
  called-a-bug:
    type: bug
    weights: {title: 5, body: 1, declared: 2}
    phrases: [bug, buggy, defect, defeito, bugado]
  crash:
    type: bug
    weights: {title: 4.5, body: 1}
    phrases:
      - (crash*|segfault*|segmentation fault|core dump*|panic*|deadlock*|hangs|freez*|overflows|abort*)
      - (memory leak*|leaks|use after free|data race|race condition|infinite loop|null pointer|out of bounds)
      - (trava|travam|travando|travou|travamento|congela*|fecha sozinho|vazamento de memória|caiu)
      - (buffer|integer|heap|int|signed|arithmetic|a stack|with stack) overflow
  regression:
    type: bug
    weights: {title: 3.5, body: 1.6}
    phrases:
      - (regression|regressed|no longer|stopped working|used to work|anymore|broke|regressão)
      - (after|since) (the|an|) (last|latest|) (updat*|upgrad*)
      - (parou|deixou) de
      - (depois|após|desde) (da|a|de) atualiza*
      - (used to be able|worked (fine|) (before|previously)|(started|began) (happening|failing))
  wrong-result:
    type: bug
    weights: {title: 2.3, body: 1}
    phrases:
      - (wrong*|incorrect*|unexpected*|inconsisten*|mismatch*|broken|corrupt*|invalid|bad|glitch*|flicker*)
      - (warns|noisy|always returns|not (correct|right|cleared|updated|working)|mistake)
      - (overlap*|jumps|jumping|clipped|stale|outdated|off by one|twice|empty|undefined behavio*|assertion|unresponsive|too (many|large|small|long))
      - (duplicated|misaligned|cut off|truncated|stuck|blank|disappear*|ignored|ignores|lost|loses|data loss|typo*)
      - (errad*|incorret*|inesperad*|quebrad*|quebra|quebrou|corromp*|duplicad*|em branco|sumiu|desaparec*|perda de dados)
      - (false positive*|inaccurate|misleading|garbled|unreadable|invisible|out of sync|prematurely|unstable|instability)
      - (seem|seems|is|are|look|looks) (to be|) off
  failure:
    type: bug
    weights: {title: 2, body: 1}
    phrases: [fail, fails, failed, failing, failure*, flaky, intermitt*, falha*, falhou]
  error:
    type: bug
    weights: {title: 1.1, body: 1}
    phrases:
      - (error|errors|exception|throws|traceback|stack trace|typeerror|valueerror|keyerror|runtimeerror|attributeerror|nullpointerexception)
      - (erro|erros|exceção)
  does-not-work:
    type: bug
    weights: {title: 1.5, body: 1}
    phrases:
      - (doesn't|does not|don't|do not|not|isn't|won't|didn't) (work*|load*|open*|show*|render*|respond*|start*|sav*|updat*|appear*)
      - (nothing happens|does nothing|não faz nada|no effect|nada acontece)
      - não (está|estão|) (funciona*|abre|abrindo|carrega*|salva*|aparece*|responde*|inicia*|atualiza*|envia*)
  blocked:
    type: bug
    weights: {title: 2, body: 1}
    phrases:
      - (can't|cannot|can not|unable to) (log in|login|sign in|save|delete|upload|submit|click|scroll|close)
      - não consigo (fazer login|entrar|acessar|aceder|salvar|guardar|enviar|abrir)
      - (returns|returned|gives|get|gets|http|status|error|erro|retorna) (a|an|) (404|500|502|503)
  denial:
    type: bug
    weights: {title: 1}
    phrases:
      - (doesn't|does not|is not|are not|isn't|aren't|not|shouldn't|cannot|can't|could not|unable|missing|não)
  fix:
    type: bug
    weights: {title: 4}
    phrases:
      - ^(fix|fixes|fixed|avoid|prevent|handle|corrigir|corrige|correção)
      - (hotfix|bugfix|(fix|fixes|revert) (for|the|a|build|crash|bug|typo))
      - ^(repair|revert|workaround for|work around|guard against)
  vulnerability:
    type: bug
    weights: {title: 3, body: 1.5}
    phrases:
      - (vulnerab*|xss|sql injection|remote code execution|injeção de sql|outage|is down|fora do ar)
      - (denial of service|sanitizer|valgrind|uninitiali*|double free|division by zero)
  misbehaves:
    type: bug
    weights: {body: 1}
    phrases:
      - (but it (doesn't|does not|isn't|is not)|instead it|it should not|it shouldn't|should not be|this happens)
      - (doesn't|does not|don't|won't) (connect|respect|detect|trigger|match|seem (right|correct))
      - (mas (ele|ela|) não|isso acontece|isto acontece)
  slow:
    type: bug
    weights: {title: 1.5}
    phrases:
      - (slow|slower|times out|timeout|warning|confusing|weird|strange|spurious|breaks|lento|lenta|lentidão|estranho)
  should-have:
    type: bug
    weights: {title: 1}
    phrases:
      - (should not|shouldn't|should have been|should still|is supposed to|are supposed to)
  seen-in-tests:
    type: bug
    weights: {title: 1.5, body: 1}
    phrases:
      - (ci|test|tests|fuzz*|nightly) (failure*|fails|fail|failed|is failing|are failing)
      - (fails|failing|failure|failed) (in|on) (the|) (ci|master|main)
  repairs:
    type: bug
    weights: {body: 1.5}
    phrases:
      - ^(fix|fixes|fixed|corrige)
      - this (pr|patch|commit|change) (fixes|corrects|prevents|avoids)
  looks-wrong:
    type: bug
    weights: {title: 1.5}
    phrases:
      - (shifts|flashes|flashing|blurry|obscur*|cropped|resets|differs|improper*|laggy)
  bug-form:
    type: bug
    weights: {heading: 1.1}
    phrases:
      - (to reproduce|repro|reproduction|reproducible|describe the bug|para reproduzir|como reproduzir)
  points-at-cause:
    type: bug
    hint: true
    weights: {body: 1.8}
    phrases:
      - (introduced (in|by)|bisect*|caused by|root cause|the fix|this fixes|every time|observe|notice that|causa raiz|sempre que)
  bug-details:
    type: bug
    hint: true
    weights: {heading: 1, body: 0.5}
    phrases:
      - (actual behavio*|actual result*|error message|call stack|stack trace|resultado obtido|resultado atual)
  failed-check:
    type: bug
    hint: true
    weights: {code: 2}
    phrases:
      - (assertion*|segmentation fault|core dumped|addresssanitizer|sigsegv|sigabrt|panicked)
  circumstance:
    type: bug
    hint: true
    weights: {title: 0.8}
    phrases:
      - (when|after|while|quando|ao|após)

  # Features
  called-a-feature:
    type: feature
    weights: {title: 6, body: 2.5, declared: 6}
    phrases:
      - (feature request|new feature|enhancement|proposal|rfc|rfe|feat|^feature|^suggestion|^idea|^request)
      - (nova funcionalidade|novo recurso|pedido de funcionalidade|sugestão|melhoria|proposta|^funcionalidade)
  # The author's own tag outweighs what the feature would prevent or fix.
  tagged-a-feature:
    type: feature
    weights: {title: 4}
    phrases:
      - "^(feature|feature request|feat|enhancement|proposal|sugestão|melhoria|funcionalidade) :"
  add:
    type: feature
    weights: {title: 5, body: 1}
    phrases:
      - ^(add|adding|added|allow|support|implement|provide|expose|enable|introduce|offer|extend|let)
      - ^(adicionar|adicione|permitir|permita|implementar|incluir|suportar|disponibilizar|criar)
      - (please|could you|can you|can we|could we|should) (please|) (add|support|implement|provide|allow|consider)
      - (por favor|poderiam|podem|poderia) (adicion*|inclu*|implement*)
  change:
    type: feature
    weights: {title: 3}
    phrases:
      - ^(make|improve|use|show|remove|update|move|replace|create|change|consider|document|refactor|rename|drop|deprecate)
      - ^(accept|modify|clean up|cleanup|removal of|integration of|better|improved|faster|moved|strip|disable|increased)
      - ^(return|split|render|apply|generate|revisit|extend|convert|merge|bump|speed up|please|unify|migrate|publish)
      - ^(optimize|optimise|reduce|increase|display|hide|export|include|integrate|explore|adopt|simplify|warn|upgrade|switch)
      - ^(melhorar|mostrar|remover|tornar|exportar|exibir|alterar|atualizar|documentar)
      - ^(clarify|enhance|reuse|preserve|remember|persist|rework)
  # In "Export fails" and "Add button crashes", the first word is a name and asks for nothing.
  names-what-broke:
    type: feature
    weights: {title: -4}
    phrases:
      - (crashes|fails|hangs|freezes|is broken|are broken|does nothing|stopped working|doesn't work|does not work|not working)
      - (trava|não funciona|dá erro|parou de funcionar)
  capability:
    type: feature
    weights: {title: 3, body: 1.1}
    phrases:
      - (support for|(ability|option|options|setting|command|shortcut|api|flag) (to|for)|configurable|customiz*|opt in)
      - (suporte (a|para|ao)|opção (de|para)|possibilidade de|configurável)
  improvement:
    type: feature
    weights: {title: 2.6}
    phrases:
      - (support|supports|supported|unsupported|add|allow|better|improve*|more|should|implement*|optional|nicer|easier|automatic*)
      - (melhor|deveria)
      - (optimiz*|optimis*|integration|compatibility with|refactor*|removal|deprecat*)
  wish:
    type: feature
    weights: {title: 4.5, body: 5}
    phrases:
      - (would|it'd|that'd|will|might|could|wouldn't it) (also|) be (really|very|super|much|so|) (nice|great|useful|helpful|good|cool|awesome|better|handy|convenient|easier)
      - (nice to have|I wish|I'd love|would love|I propose|I suggest|we propose|would allow|would help|would make)
      - seria (muito|bem|) (bom|ótimo|útil|legal|interessante|melhor|fixe|bacana)
      - (sugiro|proponho|gostaria que|gostaria de (ter|ver|poder|sugerir|exportar|importar|receber)|gostava (de ter|que))
  would-like:
    type: feature
    weights: {title: 2, body: 1.6}
    phrases:
      - (I'd|I would|we'd|we would) (just|really|also|) like
      - (I'd|I would|we'd|we would) (like to suggest|prefer|suggest)
      - (should (use|have|also|show|return|be removed|be added)|in favo* of|integration of|introduces|adds|limitation|be able to)
      - (we can|we want|we may want|let's|it makes sense|would make sense|not (yet|currently) supported|not yet|hard to|cumbersome|tedious|annoying)
      - (this|the) (pr|patch|pull request|change) (adds|allows|implements|introduces|enables|makes)
      - (we (should|could|need)|should be (able|possible)|(no|easy) way to|how about|this feature|use case|so that I can)
      - (poderíamos|deveríamos|precisamos de|gostaríamos|caso de uso)
      - (able to (choose|select|specify|configure)|it should be possible|would be possible|there should be|could be (added|improved|used|done))
      - (a|this) (new|) (option|setting|flag) (that|which|would)
  asks-for-change:
    type: feature
    weights: {body: 3}
    phrases:
      - (I'd|I would|I want|we'd|we would) (like|) to (request|propose|suggest)
      - (this|that|it|which) would (also|) (enable|let|simplify|improve|reduce|save|avoid|give)
      - (would|could) be (more|) (beneficial|valuable|desirable|preferable|ideal|neat)
  feature-form:
    type: feature
    weights: {heading: 5}
    phrases:
      - (solution you'd like|describe the feature|motivation|proposed solution|proposal|alternatives|use case*|^feature)
      - (motivação|solução (proposta|desejada)|alternativas)
  present-state:
    type: feature
    weights: {body: 2.3}
    phrases:
      - (^currently|^right now|^at the moment|^atualmente)
  shortcoming:
    type: feature
    weights: {body: 1}
    phrases:
      - (no way|lacks|lack of|discoverab*|unnecessar*|inconvenient|not (very|) (helpful|intuitive|obvious))
  for-everyone:
    type: feature
    hint: true
    weights: {body: 1}
    phrases:
      - (people|developers|if we|we have|allow|allows|easily|automatically|similar to|in addition|pessoas|desenvolvedores)
  proposes:
    type: feature
    weights: {title: 1.5, body: 1}
    phrases:
      - (could|should) (also|instead|probably|perhaps|maybe|just|simply)
      - (maybe|perhaps|talvez) (we|a|an|add|it (could|should))
      - (what about|why not|consider (adding|using|making)|worth (adding|considering)|I think (we|it) (should|could|would))
  weighing-up:
    type: feature
    hint: true
    weights: {body: 0.7}
    phrases:
      - (would|useful|ideally|instead of|something like|benefit*|users|easier|útil|idealmente)

  # Questions
  called-a-question:
    type: question
    weights: {title: 7, body: 2, declared: 6}
    phrases:
      - (^question|questions|(a|my|quick|one) question|dúvida*|pergunta)
  filed-as-support:
    type: question
    weights: {declared: 8}
    phrases: [support, help, suporte, ajuda]
  asks-in-title:
    type: question
    weights: {title: 3.1}
    phrases:
      - ^(how|why|what|what's|where|which|is there|is it|is this|is that|are there|does it|can I|can we|should I|do I)
      - ^(como|por que|porque|qual|quais|onde|o que|posso|existe|é possível|tem como|dá para)
  question-mark:
    type: question
    weights: {title: 2.1, body: 1.1}
    phrases: ["?"]
  how-to:
    type: question
    weights: {title: 1.5, body: 1.2}
    phrases:
      - how (do|can|should|could|would) (I|we|you|one)
      - (why are|why did|why can't|is it (correct|right|ok)|what does|where (is|can|do)|which one)
      - (how to|what should I|what am I|am I (doing|missing)|did I (miss|do)|is (this|it|that) (expected|normal|intended))
      - (is there (a|any) way|any way to|an idea|I wonder|wondering|(like|want) to know|don't (know|understand)|not sure (how|what|why)|can I|why (is|does|do))
      - (como (faço|fazer|posso|devo|configuro|usar)|gostaria de saber|queria saber|não (sei|entendi|entendo)|é normal)
      - (my understanding|I (expect|expected|was expecting|thought|assumed)|am I (right|wrong)|I'm not sure if|I am not sure if|confused|(can't|cannot|couldn't) (figure|explain|understand))
  asks-for-help:
    type: question
    weights: {title: 4, body: 3.8}
    phrases:
      - (help me|(please|pls|plz|need|any|your|some) help|help please|kindly|any (idea*|advice|suggestions|hint*))
      - (please advise|please guide|please explain|please suggest|again and again)
      - (how (can|do) I|how to) (fix|solve|resolve)
      - (what is|what's) (wrong|the (problem|reason|cause))
      - (sir|appreciated|plz|pls)
      - (can|could|does|has) (someone|anyone|somebody|anybody)
      - (can|could) you (please|) (help|tell|explain|guide)
      - (I'm new|I am new|beginner|newbie|in advance)
      - (ajuda|ajudar|ajudem|socorro|alguém (sabe|pode)|sou (novo|nova|iniciante))
      - (any|some) (pointers|guidance|insight*|clue*|tips)
      - (point me|guide me|tell me (how|why|what)|what (can|do) I do|how should I proceed|doing (something|anything) wrong)
  own-attempt:
    type: question
    weights: {title: 4, body: 1.5}
    phrases:
      - (I'm|I am|I was|I've been|I have been|am) (trying|attempting|getting|facing|unable|not able)
      - (I keep getting|I wrote|I downloaded|I searched the (web|internet))
      - I (have|) (tried|try|installed|followed|need|want to|can't|cannot)
      - (estou (tentando|a tentar)|tentei|instalei|preciso)
      - (I'm|I am|we're|we are) (building|creating|developing|writing|making|working on|training|learning|following)
      - (we're|we are) (trying|getting|facing|unable)
      - I (have|) (built|compiled|created|converted|used|ran|checked|kept getting)
  own-goal:
    type: question
    hint: true
    weights: {title: 1}
    phrases: [I want, I need, my, quero, meu, minha]
  own-work:
    type: question
    weights: {title: 2.5, body: 1.4}
    phrases:
      - (my|meu|minha) (own|) (code|app|application|config|machine|system|data|dataset|program|project|script|model|laptop|computer|pc|course|código|programa|projeto|computador)
      - (tutorial|homework|assignment|following the (guide|instructions|steps)|stack overflow question|stackoverflow)
  setup-trouble:
    type: question
    weights: {title: 2.7, body: 1.3}
    phrases:
      - (can't|cannot|can not|unable to|failed to|trying to|not able to) (install|compile|build|run|import|link|find|use|get)
      - (no such file|no module named|(module|file|command|method) not found|undefined (reference|symbol*)|has no attribute|cross compil*)
      - não consigo (instalar|compilar|rodar|executar|importar)
      - (error|errors|problem|problems|issue|issues|trouble) (when|while|during|in|on|with|) (installing|compiling|building|importing|installation|linking)
  # "When I run it" tells of one person's trouble, where a report tells of the product's.
  happens-to-me:
    type: question
    weights: {body: 1.5}
    phrases:
      - (when|whenever|while|if|after) (I|I'm|I am) (run|try|use|call|start|compile|build|load|import|install|running|trying|using)
      - (gives|giving|shows|showing|tells|telling) me
      - (quando|sempre que) eu
  # Errors that mostly come from the machine or the caller.
  environment:
    type: question
    weights: {title: 2, body: 1.5}
    phrases:
      - (undefined reference|unresolved external|(has not been|was not) declared|permission denied|insufficient permissions)
      - (connection refused|econnrefused|refused to connect|out of memory|resource busy|modulenotfounderror|command not found)
  vague-trouble:
    type: question
    weights: {title: 2.5}
    phrases:
      - (problem|problems|trouble|issues|issue with|getting|not clear|problema|problemas)
  own-setup:
    type: question
    hint: true
    weights: {body: 1}
    phrases:
      - (my|I'm using|I am using|I use|meu|minha|estou usando)
  first-person:
    type: question
    hint: true
    weights: {body: 1.3}
    phrases:
      - (when|whenever|then|but|so) I
      - (I get|I got|I have|quando eu|mas eu)
  installing:
    type: question
    hint: true
    weights: {title: 1.5, body: 0.8}
    phrases:
      - (install*|compile|compiling|to build|building|undefined reference|unable to|instal*|compilar)
  courtesy:
    type: question
    hint: true
    weights: {body: 0.7}
    phrases:
      - (^hi|^hello|^hey|^dear|thanks|thank you|^olá|^oi|bom dia|boa tarde|obrigad*)

  # Priority: the highest that has evidence wins.
  harm:
    priority: critical
    phrases:
      - (data loss|data corruption|(loses|lost|deletes|corrupts) (all|) (my|our|the|user|) data|outage)
      - (production|prod|site|service) (is|) down
      - (vulnerability|remote code execution|sql injection|xss|^critical|p0)
      - (perda de dados|perdi (todos|) (os|) dados|fora do ar|vulnerabilidade|injeção de sql|^crítico|produção (caiu|parada))
  harm-only-feared:
    priority: critical
    weights: {title: -3, body: -2}
    phrases:
      - (avoid|prevent|against|evitar|prevenir) (a|an|) (data loss|data corruption|outage|perda de dados)
  blocks-work:
    priority: high
    phrases:
      - (crash*|segfault*|segmentation fault|deadlock*|regression|blocker|unusable|urgent*|asap|high priority|p1)
      - (no workaround|in production|(all|every) (user|users|customer|customers)|(blocks|blocking) (us|our|the release))
      - (trava|travando|travou|fecha sozinho|regressão|bloqueante|inutilizável|em produção|todos os (usuários|utilizadores|clientes))
      - (prioridade alta|alta prioridade)
  can-wait:
    priority: low
    phrases:
      - (typo*|cosmetic|nitpick|minor (issue|bug|thing)|^minor|low priority|not urgent|no rush|nice to have)
      - (erro de (digitação|ortografia)|gralha|cosmético|baixa prioridade|prioridade baixa|não é urgente|sem pressa)

  # Labels. A topic that is often named in passing needs the title.
  security:
    label: security
    phrases:
      - (security|vulnerab*|xss|csrf|cve|sql injection|remote code execution|segurança|injeção de sql)
  performance:
    label: performance
    phrases:
      - (performance|slow|slower|latency|memory leak*|high cpu|desempenho|lento|lenta|lentidão|vazamento de memória)
  crash-label:
    label: crash
    phrases:
      - (crash*|segfault*|segmentation fault|core dump*|trava|travando|travou|fecha sozinho)
  regression-label:
    label: regression
    phrases:
      - (regression|used to work|stopped working|no longer works|regressão|(parou|deixou) de funcionar)
  accessibility:
    label: accessibility
    phrases:
      - (accessibility|a11y|screen reader*|acessibilidade|leitor de (tela|ecrã))
  documentation:
    label: documentation
    weights: {title: 2, declared: 2}
    phrases:
      - (doc|docs|documentation|readme|tutorial|documentação)
  installation:
    label: installation
    weights: {title: 2, declared: 2}
    phrases:
      - (install*|compile|compiling|compilation|build|instal*|compilar|compilação)
  interface:
    label: ui
    weights: {title: 2, declared: 2}
    phrases:
      - (ui|gui|button*|layout|css|dark mode|theme|icon*|dialog|menu|botão|botões|tela|ecrã|modo escuro|tema)
  sign-in:
    label: auth
    weights: {title: 2, declared: 2}
    phrases:
      - (login|log in|sign in|password*|authenticat*|oauth|sso|senha|palavra-passe|autenticação)

  # What a report gives. Numbered lists and version numbers are also found by their shape.
  gives-steps:
    gives: steps
    weights: {heading: 1}
    phrases:
      - (steps|reproduce|repro|reproduction|passos|reproduzir|reprodução)
  tells-steps:
    gives: steps
    weights: {body: 1}
    phrases:
      - (^to reproduce|reproduce (it|this) (by|with)|^para reproduzir)
  gives-version:
    gives: version
    weights: {heading: 1}
    phrases:
      - (version|versions|versão|versões)
  gives-expected:
    gives: expected
    weights: {title: 1, heading: 1, body: 1}
    phrases:
      - (expect|expects|expected|expecting|should|shouldn't|supposed to)
      - (esperad*|esperava|espero que|deveria|devia)
