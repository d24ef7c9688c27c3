"""How many of the facts that a snapshot lacks are found by one search of the session. Only totals are printed.

The query is the label's own description of the fact, which is kinder than an agent that has forgotten it.
"""

import argparse
import asyncio
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.facts import Kind
from benchmarks.snapshots import Case, long_cases, share
from ctxbox.base.documents import Limits, Owner, SessionEvent
from ctxbox.base.text import size
from ctxbox.outputs.output_store import OutputStore
from ctxbox.outputs.rendering import render
from ctxbox.sessions.search_entries import SESSION_HITS, search_entry
from ctxbox.store.database import open_database
from ctxbox.store.schema import migrate
from tests.support.postgres import any_postgres, scratch_database, sql

_NEW_SESSION = """INSERT INTO sessions (user_id, project, agent, agent_session_id, checkout, started_at)
    VALUES (%s, %s, '', %s, '', now()) RETURNING id"""


async def run(url: str, cases: list[Case]) -> None:
    found = defaultdict(list)
    reply_bytes = defaultdict(list)
    ((user_id,),) = sql(url, "INSERT INTO users (name) VALUES ('benchmark') RETURNING id")
    async with open_database(url) as database:
        output_store = OutputStore(database, Limits())
        for number, case in enumerate(cases):
            owner = Owner(user_id, str(number))
            ((session_id,),) = sql(url, _NEW_SESSION, [user_id, owner.project, owner.project])
            entries = enumerate(filter(None, map(search_entry, case.events)), 1)
            events = [SessionEvent(event_id, *entry, datetime.now(UTC)) for event_id, entry in entries]
            await output_store.add_events(owner, session_id, events)
            await output_store.index_backlog()
            missing = [fact for fact in case.facts if fact.kind != Kind.STALE and not fact.shown_in(case.snapshot)]
            for limit in (3, SESSION_HITS):
                for fact in missing:
                    results = await output_store.search(owner, [fact.description], limit=limit, session_id=session_id)
                    hits = render(results).partition("\n")[2]  # the first line repeats the query
                    found[limit].append(fact.shown_in(hits))
                    reply_bytes[limit].append(size(hits))
    print("| Hits | Facts found | Mean bytes |\n|---|---|---|")
    for limit, results in found.items():
        print(f"| {limit} | {share(results)} | {sum(reply_bytes[limit]) // len(results):,} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds long-sessions/")
    parser.add_argument("--held-out", action="store_true", help="score the half that no rule was developed on")
    arguments = parser.parse_args()
    cases = long_cases(arguments.data, held_out=arguments.held_out)
    with any_postgres() as postgres, scratch_database(postgres) as (_, url):
        migrate(url)
        asyncio.run(run(url, cases))


if __name__ == "__main__":
    main()
