"""`auto = product` on github.com/scrapinghub/product-extraction-benchmark. Give the folder of a clone."""

import gzip
import json
import sys
from pathlib import Path

from harvest.config.files import Config
from harvest.extract.text import decode
from harvest.listings.page import ResultPage
from harvest.listings.tabulating import RowReader

dataset = Path(sys.argv[1], "dataset")
reader = RowReader(Config.parse("[fields]\nauto = product", "products.ini"))
labels = json.loads((dataset / "ground-truth.json").read_text())
rows = {}
for key, label in labels.items():
    encoding, text = decode(gzip.decompress((dataset / f"html/{key}.html.gz").read_bytes()), "; charset=utf-8")
    found = reader.read(ResultPage(label.get("url") or "https://shop.invalid/", text, encoding))
    rows[key] = found[0].values if found else {}
for name, kind in {"price": float, "sku": str}.items():
    pairs = [(rows[key].get(name), set(map(kind, label.get(name, ())))) for key, label in labels.items()]
    right = sum(value in wanted for value, wanted in pairs)
    given, due = sum(value is not None for value, _ in pairs), sum(bool(wanted) for _, wanted in pairs)
    print(f"{name}: F1 {2 * right / (given + due):.3f}, precision {right / given:.3f}, recall {right / due:.3f}")
