"""The embeddings of an index, in one file. This module needs the extra `semantic`.

A vector is found by the key of its text, not by a place in the index. So the file need not change in the same moment
as the index: a passage without a vector is found by its words alone.
"""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from harvest.index.directory import META, VECTORS, replace_file
from harvest.index.model import Matrix, ModelFiles
from harvest.storage.database import check_version

_FORMAT = 1


@dataclass
class Vectors:
    model_name: str
    model_digest: str  # of its files
    keys: NDArray[np.int64]
    matrix: Matrix

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path / VECTORS) as stored:
                check_version(path / VECTORS, int(stored["format"]), _FORMAT)
                name, digest = map(str, stored["model"])
                return cls(name, digest, stored["keys"], stored["matrix"].astype(np.float32))
        except (BadZipFile, EOFError, KeyError, ValueError) as error:
            raise ValueError(f"{VECTORS} cannot be read") from error

    def save(self, path: Path) -> None:
        content, model = io.BytesIO(), [self.model_name, self.model_digest]
        np.savez(content, format=_FORMAT, model=model, keys=self.keys, matrix=self.matrix.astype(np.float16))
        replace_file(path / VECTORS, content.getvalue(), like=path / META)

    def model_files(self, path: Path) -> ModelFiles:
        """The index has a copy of its model, so that it answers for any user and on any machine."""
        return ModelFiles(path / f"model-{self.model_digest}.onnx", path / f"model-{self.model_digest}.json")

    def retain(self, keys: list[int]) -> None:
        is_wanted = np.isin(self.keys, np.array(keys, np.int64))
        self.keys, self.matrix = self.keys[is_wanted], self.matrix[is_wanted]

    def extend(self, added: dict[int, Matrix]) -> None:
        self.keys = np.concatenate([self.keys, np.array([*added], np.int64)])
        self.matrix = np.vstack([self.matrix, *added.values()])

    def nearest(self, vector: Matrix, count: int) -> dict[int, float]:
        """The keys of the most similar texts, each with its cosine."""
        # Unlike @, this starts no threads, which would compete with those of other queries.
        cosines = np.einsum("ij,j->i", self.matrix, vector)
        rows = np.argpartition(-cosines, count)[:count] if count < len(cosines) else np.arange(len(cosines))
        return dict(zip(self.keys[rows].tolist(), cosines[rows].tolist(), strict=True))
