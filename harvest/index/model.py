"""A sentence embedding model in ONNX, on the CPU. This module needs the extra `semantic`."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from harvest.errors import ConfigError, HarvestError
from harvest.extract.markup import one_line

Matrix = NDArray[np.float32]

MAX_TOKENS = 128

_TOKENIZER = "tokenizer.json"
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")


class ModelFiles(NamedTuple):
    network: Path
    tokenizer: Path


def find_model(name: str) -> ModelFiles:
    """`name` is a folder, or else a model of Hugging Face, which is downloaded unless its cache has it."""
    folder = Path(name).expanduser()
    if not (folder.is_dir() or name.startswith((".", "/", "~"))):
        return _download(name)
    network = next((folder / each for each in _NETWORKS if (folder / each).is_file()), None)
    if not (network and (folder / _TOKENIZER).is_file()):
        raise ConfigError(f"--model: {folder} must be a folder with {_TOKENIZER} and one of {', '.join(_NETWORKS)}")
    return ModelFiles(network, folder / _TOKENIZER)


def _download(name: str) -> ModelFiles:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    def fetch(*choices: str) -> Path:
        for file in choices:
            if isinstance(cached := try_to_load_from_cache(name, file), str):
                return Path(cached)
        for file in choices:
            try:
                return Path(hf_hub_download(name, file))
            except EntryNotFoundError as error:
                if isinstance(error, LocalEntryNotFoundError):
                    raise
        raise ValueError(f"it has none of {', '.join(choices)}")

    try:
        return ModelFiles(fetch(*_NETWORKS), fetch(_TOKENIZER))
    # The errors of the hub's HTTP client differ from release to release.
    except Exception as error:
        reason = one_line(str(error))[:300]
        raise HarvestError(f"cannot download the model {name}: {reason}; --model also takes a folder") from error


class Model:
    def __init__(self, files: ModelFiles, threads: int = 0) -> None:
        """With 0 threads it uses every core."""
        # Otherwise the runtime may report its use to its makers.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            tokenizer = Tokenizer.from_file(str(files.tokenizer))
            tokenizer.truncation, tokenizer.padding = Truncation(max_length=MAX_TOKENS), None
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(str(files.network), options, ["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.dimensions = len(self.embed("test"))
        # Neither library has a class of its own for all of its errors.
        except Exception as error:
            raise HarvestError(f"cannot load the model {files.network}: {one_line(str(error))[:300]}") from error

    def embed(self, text: str) -> Matrix:
        """A vector of length 1. A batch would be no faster on a CPU, and a quantised model's result would vary."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        values = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: values[name] for name in self._inputs})[0]
        vector: Matrix = tokens.reshape(-1, tokens.shape[-1]).mean(axis=0)
        return vector / max(np.linalg.norm(vector), np.float32(1e-9))
