"""Objectives and targets that are written in PyTorch."""

import inspect
import typing
from collections.abc import Callable
from typing import Any, Literal, TypeVar, overload

import torch

from . import _native, _tensors
from ._tensors import Batch, Distribution, estimate_divergence

__all__ = ["Batch", "Distribution", "estimate_divergence", "objective"]

Function = TypeVar("Function", bound=Callable[..., torch.Tensor])
KlDirection = Literal["forward-kl", "reverse-kl"]
LossInput = Literal["actions", "target"]


@overload
def objective(function: Function, /) -> Function: ...
@overload
def objective(
    *,
    name: str | None = None,
    minimises: KlDirection | None = None,
    reads: LossInput | None = None,
    local_optima: bool = True,
) -> Callable[[Function], Function]: ...
def objective(
    function: Callable[..., torch.Tensor] | None = None,
    /,
    *,
    name: str | None = None,
    minimises: KlDirection | None = None,
    reads: LossInput | None = None,
    local_optima: bool = True,
) -> Any:
    """Registers `function(q, batch)`, which returns one loss for each policy, [P].

    Its name then works wherever a config's does. Further parameters whose defaults are numbers, or
    strings of a `Literal`, become keys that configs and sweeps can set. It is called from several
    threads, and should take its random numbers from `batch.draw`.

    Args:
        name: By default the function's.
        minimises: The KL that the loss equals, if any. Tables then include the exact solution.
        reads: "actions" if it never reads log p, "target" if it reads nothing else. Model
            selection on held-out rows is then faster and has more candidates.
        local_optima: False trains from one start only.
    """
    for key, value, literal in [("minimises", minimises, KlDirection), ("reads", reads, LossInput)]:
        if value not in (None, *typing.get_args(literal)):
            raise ValueError(f"{key} must be in {typing.get_args(literal)}, got {value!r}")

    def register_loss(function: Function) -> Function:
        label = name or getattr(function, "__name__", "")
        if not label or label == "<lambda>":
            raise ValueError(f"{function!r} has no name; use objective(name=...)(function)")
        keys = inspect_keys(function)
        int_keys = {key for key, default, _ in keys if isinstance(default, int)}

        def compute_loss(
            q: Distribution, batch: Batch, values: dict[str, Any], count: int, needs_grad: bool
        ) -> torch.Tensor:
            values |= {key: int(values[key]) for key in int_keys if values[key].is_integer()}
            losses = function(q, batch, **values)
            check_result(function, losses, count, "one loss for each policy", needs_grad)
            return losses

        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        arguments = (label, summary, keys, compute_loss, local_optima, reads or "", minimises or "")
        _tensors.add_objective(*arguments)
        registrations[function] = label, lambda: _tensors.add_objective(*arguments)
        return function

    return register_loss if function is None else register_loss(function)


registrations: dict[Callable[..., torch.Tensor], tuple[str, Callable[[], None]]] = {}


def resolve_objective_name(function: Callable[..., torch.Tensor]) -> str:
    """Returns the function's name in a scenario, registering it as an objective if necessary."""
    if function not in registrations:
        objective(function)
    name, register_again = registrations[function]
    register_again()  # A later registration may have replaced it.
    return name


def inspect_keys(function: Callable[..., torch.Tensor]) -> list[tuple[str, float | str, list[str]]]:
    """Each key's name, default and choices."""
    parameters = inspect.signature(function, eval_str=True).parameters
    keys: list[tuple[str, float | str, list[str]]] = []
    for key, parameter in list(parameters.items())[2:]:
        default = parameter.default
        choices = [arg for arg in typing.get_args(parameter.annotation) if isinstance(arg, str)]
        if key != "type" and (type(default) in (int, float) or (choices and default in choices)):
            keys.append((key, default, choices))
    return keys


def check_result(function: Any, result: Any, count: int, expected: str, needs_grad: bool) -> None:
    """Raises ValueError with the source location unless `result` is a trainable tensor [count]."""
    if not isinstance(result, torch.Tensor):
        problem = f"returned {type(result).__name__}; expected a tensor with {expected}"
    elif result.shape != (count,):
        problem = f"returned shape {list(result.shape)}; expected {expected}, here [{count}]"
    elif needs_grad and not result.requires_grad:
        problem = "returned a tensor without a gradient; check for detach, no_grad, item or NumPy"
    else:
        return
    code = getattr(function, "__code__", None)
    location = f' (File "{code.co_filename}", line {code.co_firstlineno})' if code else ""
    name = getattr(function, "__name__", type(function).__name__)
    raise ValueError(f"{name}{location} {problem}")


def set_target(request: _native.Request, q: Callable[..., Any], temperature: float) -> None:
    def compute_log_p(observations: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        values = q(observations, actions)
        if isinstance(values, torch.Tensor) and values.shape == (len(actions), 1):
            values = values[:, 0]  # A Q network's output layer has shape [N, 1].
        needs_grad = actions.requires_grad and torch.is_grad_enabled()
        check_result(q, values, len(actions), "one value for each row", needs_grad)
        scaled: torch.Tensor = values.to(actions.dtype) / temperature
        return scaled

    _tensors.set_target(request, compute_log_p)
