"""`factstream evidence`"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streams.cli.arguments import Format

if TYPE_CHECKING:
    from streams.evidence.store import UpdateSummary
    from streams.int8.text_model import Vector

app = typer.Typer(help="Manage what claims are checked against.", no_args_is_help=True)

_SKIPS_NAMED = 5


@app.command()
def add(
    files: Annotated[
        list[Path], typer.Argument(help="JSON Lines, CSV, ClaimReview, text, Markdown, HTML or PDQ hashes.")
    ],
) -> None:
    """Index documents, fact-checks and their photos. A record with a known id replaces the old one.

    Example: factstream evidence add examples/evidence.jsonl
    """
    from streams.app.evidence import add_files
    from streams.cli.output import Problems
    from streams.settings import load_settings

    problems = Problems()
    _print_summary(add_files(load_settings(), files, _progress, problems.add))
    problems.exit_if_any()


@app.command()
def sync(
    public: Annotated[
        bool,
        typer.Option("--public", help="Also pull Data Commons' feed of fact-checks, which needs no key."),
    ] = False,
) -> None:
    """Pull published fact-checks from the configured feeds and Google Fact Check Tools.

    Example: factstream evidence sync --public
    """
    import asyncio

    from streams.app.evidence import open_evidence, pull_fact_checks
    from streams.cli.output import Problems, eprint
    from streams.core.failures import BadRecord, Outage
    from streams.settings import load_settings

    settings, problems = load_settings(), Problems()
    reviews = []
    for pulled in asyncio.run(pull_fact_checks(settings, public=public)):
        if isinstance(pulled, Outage):
            problems.add(pulled)
        else:
            reviews += pulled
    # Every large feed has some broken reviews, so they do not fail the command.
    if skipped := [str(review) for review in reviews if isinstance(review, BadRecord)]:
        eprint(
            "\n  ".join(
                [f"skipped {len(skipped)} of {len(reviews)} reviews, such as:", *skipped[:_SKIPS_NAMED]]
            )
        )
    checks = (review for review in reviews if not isinstance(review, BadRecord))
    _print_summary(open_evidence(settings).update(checks, progress=_progress, restore=False))
    problems.exit_if_any()


@app.command()
def remove(
    ids: Annotated[
        list[str], typer.Argument(help="Ids, or the paths of text, Markdown, HTML and hash files.")
    ],
) -> None:
    """Withdraw evidence. `sync` does not bring it back, but `add` does.

    Example: factstream evidence remove notes/old.md
    """
    from streams.app.evidence import open_evidence
    from streams.cli.output import Problems
    from streams.evidence.files import file_id
    from streams.settings import load_settings

    store, problems = open_evidence(load_settings()), Problems()
    known = {record.id for record in store.records()}
    meant = {name: name if name in known else file_id(Path(name)) for name in ids}
    for name in meant:
        if meant[name] not in known:
            problems.add(f"no evidence has the id {name}")
    _print_summary(store.update(remove=set(meant.values()), progress=_progress))
    problems.exit_if_any()


@app.command()
def repair(
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Go on without the records that are lost.")
    ] = False,
) -> None:
    """Rebuild a damaged index from its records, and name any that are lost.

    Example: factstream evidence repair
    """
    from streams.app.repair import repair_evidence
    from streams.settings import load_settings

    _print_summary(repair_evidence(load_settings(), _progress, accept_loss=accept_loss))


@app.command()
def search(text: str, limit: Annotated[int, typer.Option(min=1, max=1000)] = 5) -> None:
    """Print the passages of documents that bear most on a text.

    Example: factstream evidence search "is the tap water safe"
    """
    from streams.app.evidence import open_evidence
    from streams.cli.output import eprint, printer
    from streams.settings import load_settings

    index = open_evidence(load_settings()).current()
    if not index.documents:
        eprint("there are no documents; `evidence add` adds them, and `evidence match` finds fact-checks")
    with printer("id", "score", "title", "text") as show:
        for passage in index.search(text, limit):
            found = {"text": passage.text, "score": round(passage.score, 4)}
            show(passage.document.model_dump(mode="json") | found)


@app.command()
def match(
    posts: Annotated[Path, typer.Argument(help="A file of posts, or - for standard input.")],
    format: Format = None,
) -> None:
    """Print each post's known photos, and its five nearest fact-checks however low they score.

    Example: factstream evidence match examples/posts.jsonl
    """
    import asyncio

    from streams.app.evidence import open_evidence
    from streams.app.posts import read_post_file
    from streams.cli.output import Problems, eprint, printer
    from streams.core.post import Post
    from streams.intake.images import ImageLoader
    from streams.settings import load_settings

    settings, problems = load_settings(), Problems()
    index = open_evidence(settings).current()
    if not (index.has_fact_checks or index.photos):
        eprint("there are no fact-checks to match; `evidence sync` and `evidence add` add them")

    async def run() -> None:
        async with ImageLoader(settings, posts.parent) as images:
            with printer("post_id", matches=_list_matches) as show:
                for post in read_post_file(posts, Post, settings, format, problems.add):
                    content, skipped = await images.load(post)
                    for image in skipped:
                        eprint(f"post {post.id}: image {image.index + 1} is left out: {image.reason}")
                    matches = [
                        found.model_dump(exclude={"stance"}) | {"screen_score": round(screen_score, 4)}
                        for found, screen_score in index.nearest(content, 5)
                    ]
                    show({"post_id": post.id, "matches": matches})

    asyncio.run(run())
    problems.exit_if_any()


@app.command()
def fit(
    posts: Annotated[
        list[Path],
        typer.Argument(help="Posts with `matches` and a `stance`, or from `decisions --export`."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the heads.", show_default=False)],
    afresh: Annotated[
        bool, typer.Option("--afresh", help="Start from nothing, and not from the heads in use.")
    ] = False,
    notes: Annotated[
        typer.FileText | None, typer.Option(encoding="utf-8-sig", help="Markdown to put in the card.")
    ] = None,
) -> None:
    """Refit the heads that score matches and read stances. The `match_heads` setting puts them to use.

    Example: factstream evidence fit decided/posts.jsonl --out my-heads
    """
    from streams.app.matching import fit_heads
    from streams.cli.output import Problems, print_figures
    from streams.settings import load_settings

    problems = Problems()
    print_figures(fit_heads(load_settings(), posts, out, afresh, notes.read() if notes else "", problems.add))
    problems.exit_if_any()


def _progress(vectors: Iterable[Vector], total: int) -> Iterable[Vector]:
    from tqdm import tqdm

    return tqdm(vectors, "embedding", total, delay=2, mininterval=2)


def _print_summary(summary: UpdateSummary) -> None:
    from streams.cli.output import print_rows

    row = summary.model_dump()
    print_rows([row], *row)


def _list_matches(row: dict[str, Any]) -> str:
    return "\n".join(
        f"{m['score']:.2f} {m['id']} ({m['rating'] or 'unrated'}) {m['claim']}" for m in row["matches"]
    )
