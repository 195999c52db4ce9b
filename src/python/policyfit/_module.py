"""A policy as a torch.nn.Module."""

import torch

from . import _tensors
from ._policy import Policy


class PolicyModule(torch.nn.Module):
    """A copy of a policy, from observations [..., O] to actions [..., A] in your units.

    `network` holds the parameters under their saved names, with underscores for dots.
    """

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy
        self.network = torch.nn.ParameterDict()
        for name, values in _tensors.copy_parameters(policy._actor):
            self.network[name.replace(".", "_")] = torch.nn.Parameter(values)

    def forward(
        self, observations: torch.Tensor, noise: torch.Tensor | None = None
    ) -> torch.Tensor:
        """As `Policy.act` or, for a Gaussian or a flow, the sample for N(0, 1) `noise`."""
        shape = observations.shape[:-1]
        rows = self._validate_rows(observations.reshape(shape.numel(), observations.shape[-1]))
        noise = None if noise is None else noise.reshape(len(rows), -1)
        parameters = list(self.network.parameters())
        actions = _tensors.compute_actions(self.policy._actor, parameters, rows, noise)
        return actions.reshape(*shape, actions.shape[1]).to(torch.result_type(observations, 1.0))

    def distribution(self, observations: torch.Tensor) -> _tensors.Distribution:
        """The distribution at [N, O], in float64, with P = 1 and B = N. A flow has none."""
        parameters, rows = list(self.network.parameters()), self._validate_rows(observations)
        return _tensors.compute_distribution(self.policy._actor, parameters, rows)

    def log_prob(self, observations: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        """[N]: the log density of actions [N, A] at observations [N, O]."""
        return self.distribution(observations).log_prob(actions.T[None, None].double())[0, 0]

    def _validate_rows(self, observations: torch.Tensor) -> torch.Tensor:
        count = len(self.policy.observation_names)
        if observations.ndim != 2 or observations.shape[1] != count:
            raise ValueError(f"observations has shape {list(observations.shape)}, not [N, {count}]")
        return observations
