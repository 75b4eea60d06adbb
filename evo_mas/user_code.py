"""Load a function that a task file names. Genome files and runs never come here."""

import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from evo_mas.errors import InputError
from evo_mas.spelling import suggest


def load_function(reference: str, folder: Path = Path()) -> Callable[..., Any]:
    """The callable that `file.py:function` names, with the file taken relative to `folder`."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError(f'{reference!r} should have the form "file.py:function"')
    path = (folder / Path(file).expanduser()).resolve()
    if not path.is_file():
        raise InputError(f"{reference}: there is no file {path}")
    members = vars(_import(path))
    if not callable(members.get(name)):
        functions = [known for known, value in members.items() if callable(value)]
        raise InputError(f"{file} has no function {name!r}.{suggest(name, functions)}")
    return cast("Callable[..., Any]", members[name])


def source_hash(function: Callable[..., Any]) -> str:
    """Of the whole file, as helpers and constants shape what it does too."""
    try:
        source = Path(inspect.getfile(function)).read_bytes()
    except (OSError, TypeError):  # typed at a prompt, or not a plain function
        source = repr(getattr(getattr(function, "__code__", None), "co_code", "")).encode()
    return hashlib.sha256(source).hexdigest()[:16]


def _import(path: Path) -> ModuleType:
    # Named by content too: a system and its metric share one module, and a notebook sees an edit.
    source = path.read_bytes()
    name = "evo_mas_user_" + hashlib.sha256(bytes(path) + source).hexdigest()[:12]
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # last, so that its neighbours import but shadow nothing
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    return module
