"""`taper.compile`."""

from collections.abc import Mapping
from typing import Any

from . import _native
from ._errors import UsageError
from ._options import is_path
from ._program import Program
from ._staging import Arguments, Staging, needs_export


def compile(
    model: Any,
    example_inputs: Any = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    **options: object,
) -> Program:
    """Compiles a model, and checks the result against its graph.

    Args:
        model: The path of a .pt2, an `ExportedProgram`, or a module or a function to export. For several methods, a
            dict from their names to paths or `ExportedProgram`s.
        example_inputs: For a module, a tuple of its arguments, a dict of them by name, or one tensor.
        kwargs: More of them by name, as for `torch.export.export`.
        dynamic_shapes: As for `torch.export.export`.
        options: Those of `taper compile` and of `load`, such as `target="xnnpack"`, `quantize="int8"` or
            `output="model.pte"`. `calibration` may also be a list of samples.

    Raises:
        Error: The model was refused.
        UsageError: An option or an argument is wrong.
        MismatchError: The program's numbers differ from the graph's.
    """
    examples = Arguments.of(example_inputs, kwargs)
    if is_path(example_inputs):
        raise UsageError("expected example inputs, found a path; to name the file to write, give output=PATH")
    if not needs_export(model) and (examples is not None or dynamic_shapes is not None):
        raise UsageError("example inputs and dynamic shapes are for exporting a module, and an exported model has them")
    with Staging() as staging:
        keywords = staging.keywords(options)
        if isinstance(model, Mapping):
            sources = [(name, staging.archive(source, name=name)) for name, source in _checked(model).items()]
        else:
            sources = [("forward", staging.archive(model, examples, dynamic_shapes))]
        native, texts = _native.compile(sources, keywords)
    if "passes" in texts:
        print(texts["passes"], end="")
    return Program(native, texts.get("report"), texts.get("summary"))


def _checked(methods: Mapping[Any, Any]) -> Mapping[str, Any]:
    if not methods:
        raise UsageError("expected at least one method, found an empty dict")
    for name, source in methods.items():
        if not (isinstance(name, str) and name.isidentifier()):
            raise UsageError(f"expected a method's name to be an identifier, found {name!r}")
        if needs_export(source):
            raise UsageError(f"method '{name}': expected a path or an ExportedProgram; give it to torch.export.export")
    return methods
