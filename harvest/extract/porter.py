"""nltk's Porter stemmer, loaded and run without the work that does not change a stem."""

import builtins
from collections.abc import Callable, Sequence
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

# A step leaves a word alone unless it has one of these endings. Trying all of its rules takes far longer.
_STEP_ENDINGS = {
    "_step1a": ("s",),
    "_step1b": ("ed", "ing"),
    "_step1c": ("y",),
    "_step2": ("ional", "i", "izer", "ation", "ator", "alism", "ness"),
    "_step3": ("icate", "ative", "alize", "iciti", "ical", "ful", "ness"),
    "_step4": ("al", "nce", "er", "ic", "ble", "nt", "ion", "ou", "ism", "ate", "iti", "ous", "ive", "ize"),
    "_step5b": ("ll",),
}
_ENDINGS = ("e", *(ending for endings in _STEP_ENDINGS.values() for ending in endings))


@cache
def porter_function() -> Callable[[str], str]:
    """For words in lower case."""
    stemmer = _nltk_module("nltk.stem.porter").PorterStemmer()
    for name, endings in _STEP_ENDINGS.items():
        if step := getattr(stemmer, name, None):
            setattr(stemmer, name, _only_for(endings, step))
    return _only_for(_ENDINGS, stemmer.stem)


def _only_for(endings: tuple[str, ...], step: Callable[[str], str]) -> Callable[[str], str]:
    return lambda word: step(word) if word.endswith(endings) else word


@cache
def _nltk_module(name: str) -> ModuleType:
    """A private copy. nltk's packages import all of nltk and numpy, which takes 0.3 s and 30 MB, so they stay empty."""
    package = name.rpartition(".")[0]
    spec = PathFinder.find_spec(name, _nltk_module(package).__path__) if package else find_spec(name)
    if not (spec and spec.loader):
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    module = module_from_spec(spec)
    if spec.submodule_search_locations is None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
        spec.loader.exec_module(module)
    return module


def _import(name: str, outer: Any = None, inner: Any = None, names: Sequence[str] = (), level: int = 0) -> ModuleType:
    if name.partition(".")[0] != "nltk" or not names:
        return __import__(name, outer, inner, names, level)
    module = _nltk_module(name)
    try:
        vars(module).update({each: _nltk_module(f"{name}.{each}") for each in names if not hasattr(module, each)})
    except (AttributeError, ModuleNotFoundError):
        # Another release of nltk may want something that only a whole package has.
        return __import__(name, outer, inner, names, level)
    return module
