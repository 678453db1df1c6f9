"""Index the crawl stored in DIR, or else add NexTrieve XML to the index there. --static needs no server."""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from harvest.api.indexing import Index
from harvest.arguments import one_of
from harvest.cli.running import checked
from harvest.errors import ConfigError, HarvestError
from harvest.extract.docseq import read_documents, to_document
from harvest.extract.document import Document
from harvest.extract.stems import STEMMERS
from harvest.extract.urls import MAX_URL_LENGTH
from harvest.index.building import index_documents
from harvest.index.embedding import DEFAULT_MODEL, model_wanted
from harvest.parallel import collect_garbage_seldom


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="DIR",
        type=Path,
        help="a crawl's -a state=DIR; with --static, also built files; with FILE, any folder",
    )
    parser.add_argument("files", metavar="FILE", nargs="*", help="NexTrieve XML; - reads stdin")
    parser.add_argument("--stemmer", type=checked(one_of(STEMMERS)), help="default: the crawl's, or porter")
    parser.add_argument("--static", metavar="OUT", help="write a search that any static host can serve into OUT")
    parser.add_argument("--base-url", metavar="URL", help="for --static: where the files are published")
    parser.add_argument(
        "--allow-private", action="store_true", help="for --static: publish what was read with a secret"
    )
    parser.add_argument("--replace", action="store_true", help="drop what the index holds")
    parser.add_argument(
        "--semantic", action="store_true", help="add embeddings, so that questions are found by meaning"
    )
    parser.add_argument(
        "--model", help=f"for --semantic: a folder, or a name at Hugging Face; default: {DEFAULT_MODEL}"
    )


def run(options: Namespace) -> None:
    folder = options.folder.expanduser()
    if options.model and not options.semantic:
        raise ConfigError("--model needs --semantic")
    if (options.base_url or options.allow_private) and options.static is None:
        raise ConfigError("--base-url and --allow-private need --static")
    if options.static is not None and (options.semantic or not options.static):
        raise ConfigError("--static needs a folder, and cannot be combined with --semantic")
    collect_garbage_seldom()
    if options.files:
        model = model_wanted(options.semantic, options.model)
        documents = _documents(options.files)
        tally = index_documents(folder, documents, options.stemmer, replaces=options.replace, model=model)
    elif options.replace or not options.static:
        tally = Index(folder).update(
            stemmer=options.stemmer, replace=options.replace, semantic=options.semantic, model=options.model
        )
    if options.static:
        tally = Index(folder).write_static(
            options.static, allow_private=options.allow_private, base_url=options.base_url, stemmer=options.stemmer
        )
    print(f"wrote {options.static}; documents in the index: {tally.total:,}" if options.static else tally)
    if not tally.total:
        logging.warning("warning: the index is empty, as the crawl has no page that may be indexed")


def _documents(names: list[str]) -> Iterator[tuple[str, Document]]:
    for name in names:
        shown, number = "stdin" if name == "-" else name, 0
        try:
            with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as stream:
                for number, element in enumerate(read_documents(stream, shown), 1):
                    filename, document = to_document(element)
                    if not filename or len(filename) > MAX_URL_LENGTH:
                        raise HarvestError(
                            f"{shown}: document {number} needs a <filename> of 1 to {MAX_URL_LENGTH:,} characters"
                        )
                    yield filename, document
        except OSError as error:
            raise ConfigError(f"{name}: {error.strerror}") from error
        # The program before the pipe has failed, more likely than not.
        if not number:
            raise HarvestError(f"{shown} holds no document, so the index stays as it is")
