"""One callable method of a program."""

from typing import Any

from . import _native
from ._arrays import describe, is_torch, is_writable, overwrite
from ._errors import Error
from ._signature import Port, Signature


class Method:
    """A method of a `Program`. Call it as you called its source."""

    def __init__(self, program: _native.Program, signature: Signature) -> None:
        self._program = program
        self._signature = signature

    @property
    def name(self) -> str:
        return self._signature.name

    @property
    def inputs(self) -> tuple[Port, ...]:
        """The flattened arguments, without those that the export fixed."""
        return self._signature.inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """The flattened results, without those that are None."""
        return self._signature.outputs

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Returns PyTorch's tensors if any input is one, and else NumPy's arrays. They are the caller's to keep."""
        signature = self._signature
        values = signature.bind(args, kwargs)
        inputs = signature.convert(values)
        for index in signature.updated:
            if not is_writable(values[index]):
                raise Error(
                    f"input '{signature.inputs[index].name}': the model changes it in place, "
                    f"so expected a writable array, found a read-only {describe(values[index])}"
                )
        outputs, updated = self._program.call(signature.name, inputs)
        for index, tensor in zip(signature.updated, updated, strict=True):
            overwrite(values[index], tensor)
        return signature.result(outputs, as_torch=any(map(is_torch, values)))

    def __repr__(self) -> str:
        return f"<taper.Method {self._signature}>"
