"""`taper.compare` and `taper.profile`, and their results."""

import html
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, overload

from . import _native
from ._arrays import Tensor, is_array
from ._errors import MismatchError, UsageError
from ._options import FilePath, Value, are_paths, is_path
from ._program import Program
from ._signature import Signature
from ._staging import Arguments, Staging, needs_export

Row = dict[str, Any]


class _Findings(Sequence[Row]):
    """A sequence of rows for `pandas.DataFrame`. It prints as the command does, and a notebook shows its page."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._json: dict[str, Any] = json.loads(texts["json"])
        self._rows = [_flat(row) for row in self._json["rows"]]

    @property
    def rows(self) -> list[Row]:
        return self._rows

    @property
    def html(self) -> str:
        """The page that `--html` writes."""
        return self._texts["page"]

    def to_dict(self) -> dict[str, Any]:
        """All that `--json` gives."""
        return dict(json.loads(self._texts["json"]))

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self._rows[index]

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return self._texts["text"].rstrip("\n")

    def _repr_html_(self) -> str:
        # The frame has an origin of its own, so the page's script and styles cannot reach the notebook.
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        return (
            f'<iframe sandbox="allow-scripts" title="Taper" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
        )


class Comparison(_Findings):
    """One row for each value that a program and its source both have."""

    @property
    def unmatched(self) -> list[Row]:
        """The source's values that the program lacks, each with the reason."""
        return list(self._json["unmatched"])

    @property
    def first_divergence(self) -> str | None:
        """The first node whose own error is more than rounding."""
        node: str | None = self._json["first_divergence"]
        return node

    def check(self) -> None:
        """Raises `MismatchError` if the numbers differ, which is when `taper compare` exits 3."""
        if self._texts["mismatch"]:
            raise MismatchError(self._texts["mismatch"])


class Profile(_Findings):
    """One row for each step of a call, with its median time."""

    @property
    def total_ms(self) -> float:
        return float(self._json["total_ms"])

    @property
    def operators(self) -> list[Row]:
        return list(self._json["operators"])

    @property
    def modules(self) -> list[Row]:
        return list(self._json["modules"])


def compare(
    model: Any,
    program: Program | FilePath | None = None,
    inputs: Any = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    **options: Any,
) -> Comparison:
    """Compares every value of a program with its source. A difference is a result; `Comparison.check` raises it.

    Args:
        model: The source: the path of a .pt2, an `ExportedProgram`, or a module, which is exported with `inputs`.
        program: A `Program`, or the path of a .pte. By default the source is compiled, with the options given.
        inputs: A tuple of arguments, a dict of them by name, one tensor, or paths. By default, the export's samples.
        kwargs: More of them by name.
        dynamic_shapes: For a module, as for `torch.export.export`.
        options: Those of `taper compare`. `samples` may also be a list of `inputs`, and `expected` the model's result.
    """
    if not (program is None or is_path(program) or isinstance(program, Program)):
        hint = "; give inputs as inputs=..." if is_array(program) or isinstance(program, tuple | list | dict) else ""
        raise UsageError(f"expected a Program or the path of a .pte, found {type(program).__name__}{hint}")
    calls = _take_calls(inputs, kwargs, options)
    with Staging() as staging:
        keywords = staging.keywords(options)
        operands = [_source(staging, model, calls, dynamic_shapes)]
        if program is not None:
            operands.append(program._native.name() if isinstance(program, Program) else staging.archive(program))
        return Comparison(_inspect(_native.compare, staging, operands, program, calls, keywords))


def profile(
    program: Any,
    inputs: Any = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    **options: Any,
) -> Profile:
    """Times each step of a call, for about a second or `repeat` times. A `Program`'s own state is not touched.

    Args:
        program: A `Program`, the path of a .pte, or a model as `compile` takes it.
        inputs: A tuple of arguments, a dict of them by name, one tensor, or paths. By default, the export's samples,
            or else made-up ones.
        kwargs: More of them by name.
        dynamic_shapes: For a module, as for `torch.export.export`.
        options: Those of `taper profile`.
    """
    if options.get("samples") is not None:
        raise UsageError("--samples does not apply to `profile`")
    calls = _take_calls(inputs, kwargs, options)
    with Staging() as staging:
        keywords = staging.keywords(options)
        is_loaded = isinstance(program, Program)
        operand = program._native.name() if is_loaded else _source(staging, program, calls, dynamic_shapes)
        return Profile(_inspect(_native.profile, staging, [operand], program, calls, keywords))


def _take_calls(inputs: Any, kwargs: Mapping[str, Any] | None, options: dict[str, Any]) -> list[Arguments]:
    """The calls that are given in memory. Those that are given as files stay in `options`, or join them."""
    if are_paths(inputs) and kwargs is None:
        options["inputs"], inputs = inputs, None
    call = Arguments.of(inputs, kwargs)
    samples = options.get("samples")
    if samples is not None and (call is not None or "inputs" in options):
        raise UsageError("--samples and --input both give the inputs")
    if not isinstance(samples, Iterable) or is_path(samples):
        return [] if call is None else [call]
    calls = [call for sample in options.pop("samples") if (call := Arguments.of(sample))]
    if not calls:
        raise UsageError("samples: expected at least one, found none")
    return calls


def _source(staging: Staging, model: Any, calls: list[Arguments], dynamic_shapes: Any) -> bytes:
    if dynamic_shapes is not None and not needs_export(model):
        raise UsageError("dynamic shapes are for exporting a module, and an exported model has them")
    return staging.archive(model, calls[0] if calls else None, dynamic_shapes)


def _inspect(
    command: Callable[..., dict[str, str]],
    staging: Staging,
    operands: list[bytes],
    program: object,
    calls: list[Arguments],
    keywords: dict[str, Value],
) -> dict[str, str]:
    def make_inputs(signatures: str, method: str) -> list[list[Tensor]]:
        signature = Signature.parse_all(signatures)[method]
        return [signature.convert(signature.bind(call.args, call.kwargs)) for call in calls]

    native = program._native if isinstance(program, Program) else None
    # A program is inspected as it was loaded, unless a dump takes the place of the run.
    inherited = native.keywords() if native and not keywords.get("etdump") else {}
    texts = command(operands, native, make_inputs if calls else None, inherited | keywords)
    return {key: staging.without_folder(text) for key, text in texts.items()}


def _flat(row: Row) -> Row:
    """With no dict in a cell: the member `mse` of `own` becomes `own_mse`."""
    flat = {}
    for key, value in row.items():
        flat.update(
            {f"{key}_{inner}": item for inner, item in value.items()} if isinstance(value, dict) else {key: value}
        )
    return flat
