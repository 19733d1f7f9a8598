"""The matcher on a labelled set of events, and on prompts in other languages."""

import pytest

from benchmarks import moments
from tests.support.factories import remember

CHINESE = [
    "订单队列使用数据库，不使用缓存服务。",
    "价格一律以整数分保存，不用浮点数。",
    "日志在三十天后删除。",
]


def count(share):
    return int(share.partition("/")[0])


def test_breaches_are_stopped_and_prompts_served_with_little_noise():
    moments.store("sync", moments.read_lines(moments.MOMENTS / "records.jsonl"))

    calls, prompts = moments.score_calls("sync"), moments.score_prompts({"sync": moments.list_prompts()})

    assert count(calls["breaches_stopped"]) >= 22
    assert count(calls["near_misses_stopped"]) <= 1
    assert count(calls["traps_and_failures_told"]) >= 18
    assert count(prompts["got_what_they_need"]) >= 18
    assert count(prompts["needed_none_and_got_some"]) <= 1


def give(prompt):
    return moments.ask("shop", {"hook_event_name": "UserPromptSubmit", "prompt": prompt}).given


@pytest.mark.usefixtures("embedding_model")
def test_prompts_in_other_languages_get_only_what_they_are_about():
    for fact in moments.read_lines(moments.MOMENTS / "portuguese" / "facts.jsonl"):
        remember(fact["fact"], agent="team", id=fact["id"])
    for number, fact in enumerate(CHINESE):
        remember(fact, agent="team", id=f"z{number}")
    events = moments.read_lines(moments.MOMENTS / "portuguese" / "events.jsonl")

    assert [give(one["prompt"]) for one in events] == [set()] * 6 + [{"f2"}, {"f3"}]
    for prompt in ("请帮我修改一下说明文档里的错别字", "谢谢，继续下一步", "可以使用什么工具画图？"):
        assert give(prompt) == set()
    assert give("把订单队列改成缓存服务") == {"z0"}
