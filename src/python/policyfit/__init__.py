"""Trains policies on demonstrations by m- and e-projection, or by an objective of your own.

    result = policyfit.run("obstacle")
    policy = policyfit.fit(observations, actions)
    policyfit.evaluate(policy, gymnasium.make("Pendulum-v1"))

docs/python.md is the manual.
"""

from typing import TYPE_CHECKING, Any

from . import _native
from ._gymnasium import Returns, evaluate
from ._policy import Policy, load
from ._results import Exact, Result
from ._runs import exact, fit, report, run
from ._worlds import WorldEnv, register_worlds

if TYPE_CHECKING:
    from ._module import PolicyModule
    from ._objectives import Batch, Distribution, estimate_divergence, objective

__all__ = [
    "Batch",
    "Distribution",
    "Exact",
    "Policy",
    "PolicyModule",
    "Result",
    "Returns",
    "WorldEnv",
    "estimate_divergence",
    "evaluate",
    "exact",
    "fit",
    "load",
    "objective",
    "report",
    "run",
]
__version__ = _native.format_version().split()[1]

register_worlds()


def __getattr__(name: str) -> Any:
    """Imports the names that need PyTorch lazily, because importing it takes 1 to 2 seconds."""
    if name not in __all__:
        raise AttributeError(f"module 'policyfit' has no attribute {name!r}")
    from . import _module, _objectives

    return getattr(_module if name == "PolicyModule" else _objectives, name)


def __dir__() -> list[str]:
    return __all__
