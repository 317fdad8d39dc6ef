"""A compiled program, and loading one."""

import json
import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from . import _native
from ._errors import Error, UsageError
from ._method import Method
from ._options import FilePath, Value, encode_options, encode_path, is_path
from ._signature import Signature


class Program:
    """A .pte program, from `taper.compile` or `taper.load`. Call it as you called its source, from any thread.

    `program(x)` calls the method "forward", or else the only one, and `program.decode(x)` calls that of its name.
    """

    def __init__(self, native: _native.Program, report: str | None = None, summary: str | None = None) -> None:
        self._native = native
        self._report = report
        self._summary = summary
        signatures = Signature.parse_all(native.signatures())
        self._methods = {name: Method(native, signature) for name, signature in signatures.items()}
        chosen = native.keywords().get("method")
        usual = next(iter(signatures)) if len(signatures) == 1 else "forward"
        self._default = os.fsdecode(chosen) if isinstance(chosen, bytes) else usual
        if chosen is not None and self._default not in signatures:
            raise Error(self._lacks(self._default))

    @property
    def methods(self) -> Mapping[str, Method]:
        return MappingProxyType(self._methods)

    @property
    def report(self) -> dict[str, Any] | None:
        """What `--report` writes: the operators, partitions, fallbacks and memory. None for a loaded program."""
        return json.loads(self._report) if self._report else None

    @property
    def summary(self) -> str | None:
        """What `taper compile` prints. None for a loaded program."""
        return self._summary

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._default not in self._methods:
            raise Error(self._lacks(self._default))
        return self._methods[self._default](*args, **kwargs)

    def __getattr__(self, name: str) -> Method:
        if "_methods" in vars(self) and name in self._methods:
            return self._methods[name]
        raise AttributeError(self._lacks(name) if "_methods" in vars(self) else name)

    def reset_state(self) -> None:
        """Gives every buffer that the model changes its initial value again."""
        self._native.reset_state()

    def save(self, path: FilePath) -> None:
        """Writes the .pte, whole or not at all. It holds the initial state, and not the present one."""
        self._native.save(encode_path(path))

    def __bytes__(self) -> bytes:
        return self._native.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._native.name(), bytes(self), self._native.keywords(), self._report, self._summary)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._methods]

    def __repr__(self) -> str:
        methods = "; ".join(str(method._signature) for method in self._methods.values())
        return f"<taper.Program {os.fsdecode(self._native.name())}: {methods}>"

    def _lacks(self, method: str) -> str:
        return f"the program has no method '{method}'; it has {', '.join(self._methods) or 'none'}"


def load(file: FilePath | bytes | bytearray | memoryview, **options: object) -> Program:
    """Loads a .pte or .bpte, from its path or its contents.

    The options are those of `taper run` that are about loading, such as `threads`, `data` and `device`.
    """
    if isinstance(file, bytes | bytearray | memoryview):
        return Program(_native.load(b"program", bytes(file), encode_options(options), True))
    if not is_path(file):
        raise UsageError(f"expected the path or the bytes of a .pte, found {type(file).__name__}")
    return Program(_native.load(encode_path(file), None, encode_options(options), True))


def _restore(name: bytes, contents: bytes, keywords: dict[str, Value], *texts: str | None) -> Program:
    return Program(_native.load(name, contents, keywords, False), *texts)
