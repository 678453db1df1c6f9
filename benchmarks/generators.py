"""harvest check with no flag, beside lychee, on real builds: python benchmarks/generators.py FOLDER.

Each generator builds a sound site and one with planted faults, at the top of a host and under a path. Builds that
FOLDER already holds are kept. hugo, mkdocs, sphinx-build, pelican, vitepress and lychee must be on the PATH.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from itertools import product
from pathlib import Path

from measure import BIN

HOST = "https://orchard.example"
PLANTED = {"planted-page", "planted-section", "planted-picture", "planted-absolute"}


def texts(base, pears, *, is_faulty):
    """Two pages of Markdown. `pears` is the link from the first to the second."""
    faults = (
        f'<a href="planted-page.html">a</a> <a href="#planted-section">b</a> <a href="{base}planted-absolute/">c</a>'
        f' <img alt="d" src="{base}planted-picture.png">'
    )
    apples = f"# Apples\n\nSee [pears]({pears}) and [the start]({base}).\n\n<p>{faults * is_faulty}</p>\n"
    return apples, "# Pears\n\n## Storage\n\nKeep them cool.\n"


def hugo(base, is_faulty):
    apples, pears = texts(base, '{{< relref "pears#storage" >}}', is_faulty=is_faulty)
    layout = (
        '<!doctype html><html lang="en"><title>{{ .Title }}</title><link rel="canonical" href="{{ .Permalink }}">'
        '{{ template "_internal/opengraph.html" . }}<link rel="stylesheet" href="{{ "site.css" | relURL }}">'
        '<a href="{{ site.Home.RelPermalink }}">Home</a>{{ .Content }}'
        '{{ range .Pages }}<a href="{{ .Permalink }}">{{ .Title }}</a>{{ end }}'
        '{{ range .GetTerms "tags" }}<a href="{{ .RelPermalink }}">{{ .Title }}</a>{{ end }}'
    )
    return "hugo --minify -d out", {
        "hugo.toml": f'baseURL = "{base}"\ntitle = "Orchard"\nenableRobotsTXT = true\n'
        "markup.goldmark.renderer.unsafe = true",
        **{f"layouts/{name}.html": layout for name in ("_default/single", "_default/list", "404")},
        "static/site.css": "",
        "content/posts/apples.md": f"---\ntitle: Apples\ntags: [fruit]\naliases: [/old/]\n---\n{apples}",
        "content/posts/pears.md": f"---\ntitle: Pears\n---\n{pears}",
    }


def mkdocs(base, is_faulty):
    apples, pears = texts(base, "guide/pears.md#storage", is_faulty=is_faulty)
    config = f"site_name: Orchard\nsite_url: {base}\ntheme: material"
    return "mkdocs build -d out", {"mkdocs.yml": config, "docs/index.md": apples, "docs/guide/pears.md": pears}


def sphinx(base, is_faulty):
    html = texts(base, "", is_faulty=is_faulty)[0].splitlines()[-1]
    return "sphinx-build . out", {
        "conf.py": f'project = "Orchard"\nhtml_baseurl = "{base}"',
        "index.rst": "Apples\n======\n\n:ref:`storage`\n\n"
        f".. toctree::\n\n   guide/pears\n\n.. raw:: html\n\n   {html}",
        "guide/pears.rst": "Pears\n=====\n\n.. _storage:\n\nStorage\n-------\n\n.. py:function:: cool()\n",
    }


def pelican(base, is_faulty):
    apples, pears = texts(base, "{filename}pears.md", is_faulty=is_faulty)
    return "pelican content -s conf.py -o out", {
        "conf.py": f'SITEURL = "{base.rstrip("/")}"\nTIMEZONE = "UTC"\nAUTHOR = "Anna"',
        "content/apples.md": f"Title: Apples\nDate: 2026-01-01\nTags: fruit\n\n{apples}",
        "content/pears.md": f"Title: Pears\nDate: 2026-01-02\n\n{pears}",
    }


def vitepress(base, is_faulty):
    apples, pears = texts(base, "guide/pears.md#storage", is_faulty=is_faulty)
    config = {"base": base.removeprefix(HOST), "outDir": "out", "sitemap": {"hostname": base}}
    return "vitepress build", {
        ".vitepress/config.mjs": f"export default {json.dumps(config)}",
        "index.md": apples,
        "guide/pears.md": pears,
    }


def built(folder, command, files):
    if not (folder / "out").exists():
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        subprocess.run(command.split(), cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder / "out"


def tally(urls):
    found = {name for name in PLANTED if any(name in url for url in urls)}
    others = Counter(re.sub(r"^file:.*?/out", "", url) for url in urls if "planted" not in url)
    return f"{len(found)} planted, {others.total()} others {[*others][:4]}"


def lychee(folder, *flags):
    command = ["lychee", "--offline", "--include-fragments", "--index-files", "index.html", "-f", "json", *flags]
    answer = subprocess.run([*command, f"{folder}/**/*.html"], capture_output=True).stdout
    return tally([error["url"] for errors in json.loads(answer)["error_map"].values() for error in errors])


def compare(folder, base):
    run = subprocess.run([BIN / "harvest", "check", folder, "--json"], capture_output=True, text=True)
    ours = [each["url"] for each in map(json.loads, run.stdout.splitlines()) if each["severity"] == "error"]
    yield f"harvest, exit {run.returncode}: {tally(ours)}"
    yield f"lychee: {lychee(folder, '--root-dir', folder)}"
    # lychee is told the address, by a root folder in which the path exists and a rule for absolute links.
    if not (link := folder.parent / "root/docs").exists():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(folder)
    root = folder if base == f"{HOST}/" else link.parent
    yield f"lychee, told: {lychee(folder, '--root-dir', root, '--remap', f'^{base}(.*) file://{folder}/$1')}"


if __name__ == "__main__":
    for generator, path, is_faulty in product((hugo, mkdocs, sphinx, pelican, vitepress), ("/", "/docs/"), (0, 1)):
        name = f"{generator.__name__}-{path.strip('/') or 'top'}-{'faulty' if is_faulty else 'sound'}"
        folder = built(Path(sys.argv[1], name).resolve(), *generator(HOST + path, is_faulty))
        print(name, *compare(folder, HOST + path), sep="\n  ", flush=True)
