from foundation.jobs.results import read_result
from tests.support.factories import hire, remember
from tests.support.pages import button

LONG = "We talked at length about the garden. " * 60


def test_enter_pressed_twice_pays_once_though_the_price_was_redrawn_between(member, provider, work):
    hire()
    send = button(member.get("/employees/ana/chat/"), "Send")

    places = {send.press(False, message="Hi", max_cost_usd=price).url for price in ("1", "2")}
    work()

    assert len(places) == 1
    assert len(provider.requests) == 1
    send.press(message="Another, after Back")
    assert read_result(work())["message"] == "Another, after Back"


def test_compress_behind_a_reply_is_priced_for_what_that_reply_adds(chat, member, api, work):
    hire(limits={"compactAtTokens": 3000})
    chat(LONG)
    body = {"conversation": chat.ident, "message": "/compress"}
    free = api.send("POST", "/employees/ana/chat/dry-run", body).json()["max_cost_usd"]
    api.send("POST", "/employees/ana/chat", body | {"message": LONG})

    stale = api.send("POST", "/employees/ana/chat", body | {"max_cost_usd": free})
    offer = member.post(f"/chats/{chat.ident}/dry-run/", {"message": "/compress"}).context["preview"]
    member.post(f"/chats/{chat.ident}/", {"message": "/compress", "max_cost_usd": offer.ceiling_usd})

    job = work()
    assert free == "0"
    assert stale.status_code == 409
    assert job.state == "done"
    assert read_result(job)["compacted"] is True
    assert read_result(job)["cost_usd"] != "0"


def test_another_chats_write_back_is_no_drift_but_a_new_fact_is(cli, chat):
    hire(stores=["semantic", "episodic"])
    chat("Mine")
    cli("chat", "ana", "--message", "Someone else's", "--online")

    assert cli("conversation", "show", chat.ident)["drift"] is None
    remember("Pier 4 is closed.")
    assert all(
        part in str(cli("conversation", "show", chat.ident)["drift"]) for part in ("Pier 4", "Someone else")
    )


def test_an_open_page_is_given_a_colleagues_turns(chat, viewer):
    hire()
    address = f"/chats/turns/{chat('First')['turn']}/later/"
    assert address in viewer.get(f"/chats/{chat.ident}/").text
    assert viewer.get(address).status_code == 204

    second = chat("Second")

    assert all(
        part in viewer.get(address).text for part in ("Second", f"/chats/turns/{second['turn']}/later/")
    )
