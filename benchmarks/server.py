"""A quick loopback server for the benchmarks: python benchmarks/server.py PORT FOLDER, or PORT --pages N."""

import argparse
import asyncio
import mimetypes
import random
from functools import cache
from pathlib import Path

import uvloop
from aiohttp import web

WORDS = [f"{a}{b}{c}" for a in ("har", "sto", "ple", "gra", "mor") for b in "aeiou" for c in range(400)]


@cache
def file_at(folder, path):
    file = folder / path.lstrip("/")
    file = file / "index.html" if file.is_dir() else file
    return (file.read_bytes(), mimetypes.guess_type(file)[0] or "application/octet-stream") if file.is_file() else None


def generated_page(path, pages):
    """300 words, links to two children so that every page is reached, and eight links at random."""
    name = path.removeprefix("/").removesuffix(".html")
    if not name.isdigit() or int(name) >= pages:
        return None
    chance = random.Random(number := int(name))
    targets = [2 * number + 1, 2 * number + 2, *chance.choices(range(pages), k=8)]
    links = "".join(f'<li><a href="/{target}.html">page</a>' for target in targets if target < pages)
    text = " ".join(chance.choices(WORDS, k=300))
    return (
        f"<!doctype html><meta charset=utf-8><title>Page {number}</title><p>{text}<ul>{links}</ul>".encode(),
        "text/html",
    )


async def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("port", type=int)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--pages", type=int)
    parser.add_argument("--latency", type=float, default=0)
    options = parser.parse_args()

    async def answer(request):
        if options.latency:
            await asyncio.sleep(options.latency)
        path = request.path
        found = file_at(options.folder, path) if options.folder else generated_page(path, options.pages)
        if not found:
            return web.Response(status=404)
        if "If-None-Match" in request.headers:
            return web.Response(status=304)
        return web.Response(body=found[0], content_type=found[1], headers={"ETag": '"1"'})

    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", options.port).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(main())
