"""Bringing the embeddings of an index up to date."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path

from harvest.errors import ConfigError
from harvest.index.directory import META, VECTORS, index_errors, read_commit, replace_file
from harvest.index.indexed import read_stored_passage

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# As the name of a model: the index's own, or else the default
ANY_MODEL = ""
INSTALL_ADVICE = "install harvest with its extra: pip install '.[semantic]'"


def model_wanted(semantic: bool, model: str | None) -> str | None:
    """None if no embeddings are asked for."""
    return model or (ANY_MODEL if semantic else None)


def can_embed() -> bool:
    return all(map(find_spec, ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")))


class Embedding:
    """Loads the model at once, so that a bad one stops the update before it starts.

    Without a `model`, an index that has embeddings keeps them up to date with its own copy, unless it is replaced.
    """

    def __init__(self, path: Path, model: str | None, *, replaces: bool) -> None:
        self._path = path
        has_vectors = (path / VECTORS).exists()
        self._is_wanted = model is not None or (has_vectors and not replaces)
        if self._is_wanted:
            if not can_embed():
                raise ConfigError(f"the embeddings of {path} need more packages; {INSTALL_ADVICE}")
            with index_errors(path):
                self._load(model, has_vectors, replaces)

    def _load(self, name: str | None, has_vectors: bool, replaces: bool) -> None:
        import numpy as np

        from harvest.index.model import Model, find_model
        from harvest.index.vectors import Vectors

        earlier = None
        with suppress(*([ValueError] if replaces else [])):
            earlier = Vectors.load(self._path) if has_vectors else None
        if earlier and not name and (name is None or all(map(Path.exists, earlier.model_files(self._path)))):
            name, self._files = earlier.model_name, earlier.model_files(self._path)
        else:
            name = name or (earlier.model_name if earlier else DEFAULT_MODEL)
            self._files = find_model(name)
        self._model = Model(self._files)
        digest = blake2b(b"".join(file.read_bytes() for file in self._files), digest_size=8).hexdigest()
        empty = Vectors(name, digest, np.empty(0, np.int64), np.empty((0, self._model.dimensions), np.float32))
        self._vectors = earlier if earlier and earlier.model_digest == digest else empty

    def update(self) -> int | None:
        """How many passages were embedded. None if the index is to have no embeddings."""
        with index_errors(self._path):
            if not self._is_wanted:
                (self._path / VECTORS).unlink(missing_ok=True)
                self._delete_models(but=())
                return None
            copies = self._vectors.model_files(self._path)
            for source, copy in zip(self._files, copies, strict=True):
                if source != copy:
                    replace_file(copy, source.read_bytes(), like=self._path / META)
            count = self._embed_new_passages()
            self._delete_models(but=copies)
            return count

    def _embed_new_passages(self) -> int:
        from rich.console import Console
        from rich.progress import track

        commit = read_commit(self._path)
        assert commit
        addresses = commit.having("content")
        passages = dict(zip(commit.numbers("content", addresses), addresses, strict=True))
        self._vectors.retain([*passages])
        known, added = set(self._vectors.keys.tolist()), {}
        new = [key for key in passages if key not in known]
        try:
            for key in track(new, "embedding", console=Console(stderr=True), disable=not (new and sys.stderr.isatty())):
                added[key] = self._model.embed(read_stored_passage(commit, passages[key]).embedded)
        finally:
            # After Ctrl-C, the next update goes on from here.
            self._vectors.extend(added)
            self._vectors.save(self._path)
        return len(added)

    def _delete_models(self, but: Iterable[Path]) -> None:
        for file in {*self._path.glob("model-*")}.difference(but):
            file.unlink()
