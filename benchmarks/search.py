"""Search quality and speed, beside SQLite FTS5. Needs a Postgres in CTXBOX_TEST_DATABASE_URL."""

import argparse
import asyncio
import json
import os
import random
import re
import resource
import sqlite3
from pathlib import Path
from statistics import mean, median, quantiles
from time import perf_counter

from ctxbox.base.documents import Document, Limits, Owner
from ctxbox.outputs.output_store import OutputStore
from ctxbox.outputs.rendering import render
from ctxbox.store.database import open_database
from ctxbox.store.schema import migrate
from tests.support.postgres import scratch_database, sql

MB = 10**6


class Fts5:
    """Whole documents, Porter stemming, BM25, any word of the question."""

    def __init__(self, documents):
        self.connection = sqlite3.connect("")
        self.connection.execute("CREATE VIRTUAL TABLE docs USING fts5(source UNINDEXED, text, tokenize=porter)")
        self.connection.executemany("INSERT INTO docs VALUES (?, ?)", ((it.source, it.text) for it in documents))
        self.connection.commit()

    def search(self, question):
        query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        found = self.connection.execute("SELECT source FROM docs WHERE docs MATCH ? ORDER BY rank LIMIT 3", [query])
        return [source for (source,) in found]


def quality_row(name, answers, questions):
    ranks = [
        next((rank for rank, source in enumerate(sources, 1) if source in question["correct_chunks"]), 0)
        for sources, question in zip(answers, questions, strict=True)
    ]
    return f"| {name} | {mean(rank and 1 / rank for rank in ranks):.3f} | {mean(map(bool, ranks)):.2f} |"


async def quality(output_store, owner, documents, questions):
    await output_store.index(owner, documents)
    await output_store.index_backlog()
    results = [(await output_store.search(owner, [it["question"]]))[0] for it in questions]
    baseline = Fts5(documents)
    print(f"| {len(questions)} questions, {len(documents)} documents | MRR@3 | hit@3 |\n|---|---|---|")
    print(quality_row("ctxbox", [[hit.source for hit in result.hits] for result in results], questions))
    print(quality_row("SQLite FTS5", [baseline.search(it["question"]) for it in questions], questions))


def filler(documents, megabytes):
    """Documents of 25 KB, of lines drawn from the corpus, so that the questions' words are common: the hard case."""
    lines = [line for it in documents for line in it.text.splitlines() if 0 < len(line) < 2000]
    draw = random.Random(0)
    for number in range(megabytes * 40):
        yield Document(f"filler/{number}", "\n".join(draw.choices(lines, k=1000))[:25_000])


async def milliseconds(work):
    start = perf_counter()
    await work
    return (perf_counter() - start) * 1000


def spread(times):
    return f"{median(times):.1f} ms, {quantiles(times, n=20)[-1]:.1f} ms"


async def speed(output_store, url, owner, neighbour, documents, questions, megabytes):
    async def answer(who, question):
        render(await output_store.search(who, [question]))

    async def build():
        await output_store.index(owner, filler(documents, megabytes))
        await output_store.index_backlog()

    asked = [it["question"] for it in questions]
    idle = [await milliseconds(answer(neighbour, question)) for question in asked]
    building = asyncio.create_task(milliseconds(build()))
    busy = []
    while not building.done() or len(busy) < 2:
        busy.append(await milliseconds(answer(neighbour, asked[len(busy) % len(asked)])))
        await asyncio.wait([building], timeout=0.5)
    ours = [await milliseconds(answer(owner, question)) for question in asked]
    fragments = [await milliseconds(answer(owner, f"9f3a{number}c")) for number in range(5)]
    ((disk_bytes,),) = sql(url, "SELECT pg_database_size(current_database())")
    text = "".join(it.text for it in filler(documents, 10)) + "\nthe quokka escaped"
    storing = await milliseconds(output_store.store(owner, "output", text))
    first_search = await milliseconds(answer(owner, "quokka"))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000

    start = perf_counter()
    baseline = Fts5(filler(documents, megabytes))
    baseline_seconds = perf_counter() - start
    theirs = []
    for question in asked:
        start = perf_counter()
        baseline.search(question)
        theirs.append((perf_counter() - start) * 1000)

    print(f"\n| {megabytes} MB in one project | ctxbox | SQLite FTS5, in process |\n|---|---|---|")
    print(f"| Search: median, 95th percentile | {spread(ours)} | {spread(theirs)} |")
    print(f"| Indexing | {megabytes * 1000 / building.result():.1f} MB/s | {megabytes / baseline_seconds:.1f} MB/s |")
    print(f"| Search for part of an id, which reads all the text | {median(fragments):.0f} ms | |")
    print(f"| Another project's search, idle | {spread(idle)} | |")
    print(f"| Another project's search, during indexing | {spread(busy)} | |")
    print(f"| Storing a 10 MB output | {storing:.0f} ms | |")
    print(f"| A search straight after that | {first_search:.0f} ms | |")
    print(f"| Database size | {disk_bytes / MB:.0f} MB | |")
    print(f"| Peak memory of this process | {peak_mb:.0f} MB | |")


async def run(url, folder, megabytes):
    corpus = json.loads((folder / "docs.json").read_text(encoding="utf-8"))
    questions = json.loads((folder / "queries.json").read_text(encoding="utf-8"))
    documents = [Document(it["chunk_link"], it["text"]) for it in corpus]
    ((user_id,),) = sql(url, "INSERT INTO users (name) VALUES ('benchmark') RETURNING id")
    async with open_database(url) as database:
        output_store, small = OutputStore(database, Limits()), Owner(user_id, "small")
        await quality(output_store, small, documents, questions)
        if megabytes:
            await speed(output_store, url, Owner(user_id, "large"), small, documents, questions, megabytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds retrieval/docs.json and queries.json")
    parser.add_argument("--megabytes", type=int, default=50, help="text to index for the timings; 0 skips them")
    arguments = parser.parse_args()
    with scratch_database(os.environ["CTXBOX_TEST_DATABASE_URL"]) as (_, url):
        migrate(url)
        asyncio.run(run(url, arguments.data / "retrieval", arguments.megabytes))


if __name__ == "__main__":
    main()
