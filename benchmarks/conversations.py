"""A turn's overhead against the conversation's age: python -m benchmarks.conversations [--turns 3000]"""

import argparse
import json
import logging
import os
import statistics
import time

from benchmarks.harness import report, scratch, start_django


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3000)
    count = parser.parse_args().turns
    with scratch():
        start_django()
        from conversations import services
        from foundation.accounts.actors import COMMAND_LINE
        from foundation.jobs.runner import carry_out
        from tests.support.factories import hire
        from tests.support.long_chat import check_long_chat
        from tests.support.provider import Provider, Reply

        logging.disable(logging.WARNING)
        with Provider() as provider:
            os.environ.update(ANTHROPIC_API_KEY="dummy", ANTHROPIC_BASE_URL=provider.url)
            check_long_chat(provider, turns=1000)
            report("The prompt changed only at compactions", turns=1000)
            provider.default = lambda request: Reply(
                usage={"input_tokens": len(json.dumps(request)) // 4, "output_tokens": 9}
            )
            employee = hire(stores=["episodic"], model="claude-haiku-5-5", limits={"compactAtTokens": 4000})
            conversation, seconds = services.new_conversation(employee), []
            for number in range(count):
                started = time.thread_time()  # The scripted server has threads of its own.
                turn = services.send(
                    actor=COMMAND_LINE, conversation=conversation, text=f"Turn {number}. " * 20, inline=True
                )
                carry_out(turn.job_id)
                seconds.append(time.thread_time() - started)
                conversation = services.get_conversation(conversation.ident, actor=COMMAND_LINE)
                provider.requests.clear()
        early, late = statistics.mean(seconds[100:300]), statistics.mean(seconds[-200:])
        compactions = conversation.latest_segment().number
        report(
            "CPU a turn",
            turns=count,
            compactions=compactions,
            early_ms=early * 1000,
            late_ms=late * 1000,
            times=late / early,
        )


if __name__ == "__main__":
    main()
