"""The sentences are invented, and their expected notes are model-labelled."""

import pytest


@pytest.fixture
def read(api):
    return lambda text: api.send("POST", "/notes", {"text": f"Rui Costa: Hello.\nAna: {text}"}).json()


ACTIONS = {
    "I’m going to update the roadmap tomorrow.": [("Ana", "tomorrow")],
    "No, I will check if the API works by 3 March.": [("Ana", "by 3 March")],
    "I can't today, but I'll send it on Monday.": [("Ana", "on Monday")],
    "I'll send the notes from Monday's meeting.": [("Ana", None)],
    "I'll move the review to Friday.": [("Ana", None)],
    "I'll send it by Friday or Monday.": [("Ana", None)],
    "By Friday, I'll have the draft ready.": [("Ana", "By Friday")],
    "Rui will book the room and I'll call Dr. Sá by noon.": [("Rui Costa", None), ("Ana", "by noon")],
    "Marta will draft the contract next week.": [("Marta", "next week")],
    "Rui, please update the docs by end of day.": [("Rui Costa", "by end of day")],
    "We need to renew the certificate by June 3rd.": [(None, "by June 3rd")],
    "Rui, can you send the deck by Friday?\nRui Costa: Sure.": [("Rui Costa", "by Friday")],
    "Can you send the deck by Friday?\nRui Costa: Yes, I'll do it on Monday.": [("Rui Costa", "on Monday")],
    "Hi.\nAction: update the docs": [(None, None)],
    "Hi.\nAction: Marta to send the deck by 2026-03-04": [("Marta", "by 2026-03-04")],
    "Hi.\n\n## Actions\n- Book the room (Rui)\n- [x] Pay\n- Eva: fix it": [
        ("Rui Costa", None),
        ("Eva", None),
    ],
    "Hi.\nAção: rever o contrato. Responsável: Marta, prazo: 15/03": [("Marta", "15/03")],
    "Eu envio a proposta até sexta.": [("Ana", "até sexta")],
    "vou mandar o relatorio ate sexta-feira": [("Ana", "ate sexta-feira")],
    "Vou enviá-lo amanhã de manhã.": [("Ana", "amanhã de manhã")],
    "Envio-te o contrato na segunda.": [("Ana", "na segunda")],
    "Vou trabalhar na segunda versão.": [("Ana", None)],
    "Vou marcar a reunião para sexta.": [("Ana", None)],
    "Vou verificar se o servidor aguenta.": [("Ana", None)],
    "I'll ask Rui to send it by Friday.": [("Ana", "by Friday")],
    "Rui and Marta will prepare the demo by Friday.": [("Rui and Marta", "by Friday")],
    "Action item for Rui: update the docs by Friday.": [("Rui Costa", "by Friday")],
    "Rui, envia o contrato até quinta.": [("Rui Costa", "até quinta")],
    "I'll send it by Friday, sorry, by Monday.": [("Ana", None)],
    "I'll send the report tomorrow, no wait, next week.": [("Ana", None)],
    "Vou mandar na sexta, quer dizer, na segunda.": [("Ana", None)],
    "I'll summarise the bug we found on Monday.": [("Ana", None)],
    "I'll send the deck to you on Monday.": [("Ana", "on Monday")],
    "Leave it with me, I'll send the report today.": [("Ana", "today")],
    "I'll take that, I'll send the report today.": [("Ana", "today")],
    "Deixa comigo, eu mando o relatório hoje.": [("Ana", "hoje")],
    "I'll fix it and I'll call Rui today.": [("Ana", None), ("Ana", "today")],
    "We never got below 200 ms. Marta will review it, and I'll test it.": [("Marta", None), ("Ana", None)],
    "Vou verificar se funciona ou não.": [("Ana", None)],
    "Hi.\nrui.sa@example.com: I will call them.": [("rui.sa@example.com", None)],
    "Oi.\niPhone de Eva: eu vou enviar a ata.": [("iPhone de Eva", None)],
    "We have the\nfollowing snags: It is slow. I'll fix it.": [("Ana", None)],
    "Jean-Luc will book the room.\nDr. Jean-Luc Roy: Fine.": [("Dr. Jean-Luc Roy", None)],
    "Rui, você consegue revisar o contrato?\nRui Costa: Consigo sim.": [("Rui Costa", None)],
    "Eu trato disso.": [("Ana", None)],
    "O Rui fica responsável pelos testes até dia 15.": [("Rui Costa", "até dia 15")],
    "A Marta vai preparar a apresentação até ao fim do mês.": [("Marta", "até ao fim do mês")],
}
DECISIONS = [
    "We decided not to renew the contract.",
    "OK, let's go with Postgres.",
    "We've all agreed to ship in May.",
    "The decision is to keep the supplier.",
    "So it's decided: we launch on Monday.",
    "We're going with option B.",
    "Decision: keep the current supplier.",
    "The motion to buy a van carried.",
    "We decided that if it fails we roll back.",
    "Ficou decidido que o lançamento é em maio.",
    "Entao vamos manter o fornecedor atual.",
    "Optámos pela proposta mais barata.",
    "Fica combinado: lançamos na segunda.",
]
NOTHING = [
    "I won't send the quote.",
    "I will not send the quote.",
    "I don't think I'll send it.",
    "If they agree,\nAna: I'll send the quote.",
    "I'll send it if I have time.",
    "Maybe I'll rewrite it.",
    "I hope Rui will fix it.",
    "I wish we decided to drop it.",
    "Last week I said I'll send it.",
    "Last year we decided to use Oracle.",
    "We haven't decided anything.",
    "Nobody will review it.",
    "Once we have decided on the price, things get easier.",
    "I'll be on holiday next week.",
    "I'll share my screen.",
    "Prices will change in May.",
    "The server will send an email.",
    "Redis will handle the load.",
    "I'll send it. Actually no, I won't.",
    "Eu vejo um problema aqui.",
    "I'll send nothing.",
    "I'll send it, I think.",
    "Eu falo inglês.",
    "Let's keep going.",
    "Agreed.",
    "Decision: none yet",
    "Decision: deferred to next week",
    "Decision: Tabled.",
    "Can you hear me?",
    "Rui, can you send it by Friday?\nRui Costa: No, I can't.",
    "What is the budget?\nRui Costa: About ten thousand.",
    "Qual é o prazo?\nRui Costa: Sexta-feira.",
    "Which supplier do we keep?\nRui Costa: No idea.\nAna: Hm.\nEva: We keep the old supplier.",
    "Eu não vou enviar a proposta.",
    "Se der tempo, eu vou enviar.",
    "Acho que vou mandar amanhã.",
    "Ainda não decidimos nada.",
    "Eu envio o relatório todas as semanas.",
    "O Rui ficou de enviar, mas não enviou.",
    "Na semana passada decidimos adiar.",
    "Vou compartilhar minha tela.",
    "Vou de férias amanhã.",
    "Vou enviar não.",
    "Let's go with option A. Any objections?\nRui Costa: Yes.",
    "Let's go with option A.\nRui Costa: No.",
]
OPEN = [
    "Who owns the migration?\nRui Costa: Good question. I don't know.",
    "Do we need legal approval?\nRui Costa: Let's move on.",
    "Who pays for shipping?\nRui Costa: I'll book the room tomorrow.",
    "Quem paga o frete?\nRui Costa: Não sei.",
    "We still need to decide who signs.",
    "Open question: pricing for schools",
]


def test_actions_have_the_owner_and_the_date_that_were_said(read):
    found = {text: [(one["owner"], one["due"]) for one in read(text)["actions"]] for text in ACTIONS}

    assert {text: got for text, got in found.items() if got != ACTIONS[text]} == {}


def test_decisions_are_found_and_are_no_actions(read):
    found = {text: read(text) for text in DECISIONS}

    assert [
        text for text, notes in found.items() if [one["quote"] for one in notes["decisions"]] != [text]
    ] == []
    assert [text for text, notes in found.items() if notes["actions"]] == []


def test_a_choice_stands_when_nobody_objects(read):
    notes = read("Let's go with option A. Does anyone object?\nRui Costa: No.")

    assert [one["quote"] for one in notes["decisions"]] == ["Let's go with option A."]
    assert notes["questions"] == []


def test_a_request_that_gets_a_yes_is_not_open(read):
    notes = read("Rui, você pode falar com o jurídico?\nRui Costa: Posso sim, falo com eles amanhã.")

    assert [one["owner"] for one in notes["actions"]] == ["Rui Costa"]
    assert notes["questions"] == []


def test_doubts_reports_and_answered_questions_give_nothing(read):
    assert [text for text in NOTHING if any(map(read(text).get, ("decisions", "actions", "questions")))] == []


def test_a_question_without_an_answer_is_open(read):
    assert [text for text in OPEN if [one["line"] for one in read(text)["questions"]] != [2]] == []
