"""The equivalent of `policyfit run` on a log for both projections, in optimised JAX.

It has policyfit's folds, candidates, successive halving, starts and seeds (docs/selection.md). It
omits feature selection, all calibration except one factor on the sds, most metrics, and the report.
Usage: job_peer.py TRAIN.csv TEST.csv, with the columns o0 …, a0 … and group.
"""

import json
import multiprocessing
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from job_workers import (
    MAX_COMPONENTS,
    TrainingState,
    estimate_component_kl,
    initialise_worker,
    log_prob,
    train_network,
    unpack_mixture,
)
from measurement import CORES
from synthetic_problem import Array, Layers, forward

SEED_COUNT = 8
# Each rung is (total steps, maximum number of trials).
RUNGS = [(25, 99), (75, 99), (220, 10), (670, 5), (2000, 2), (6000, 1), (18000, 1)]
VARIANTS = [(0.4, 0), (16, 0), (64, 0), (0.4, 0.3), (0.4, 3)]  # Sharpness and weight decay.
Mixtures = tuple[Array, Array, Array]


@dataclass(eq=False)
class Trial:
    make_state: Callable[[int], TrainingState]  # From a seed.
    states: list[TrainingState] = field(default_factory=list)
    history: list["RungResult"] = field(default_factory=list)
    best_index: int = 0  # An index into `history`.
    last_improvement: float = np.inf

    @property
    def result(self) -> "RungResult":
        return self.history[self.best_index]


@dataclass(frozen=True)
class RungResult:
    steps: int
    states: list[TrainingState]
    losses: Array  # One per validation group of each fold.
    log_sd_scale: float = 0  # The log of the factor on the sds.
    squared_error: float = 0


def compute_loss_difference(first: RungResult, second: RungResult) -> tuple[float, float]:
    """The mean validation loss of `first` minus that of `second`, and its standard error."""
    group_count = min(len(first.losses), len(second.losses))
    difference = first.losses[:group_count] - second.losses[:group_count]
    return float(difference.mean()), float(difference.std(ddof=1) / np.sqrt(group_count))


def find_best_trial(trials: Sequence[Trial]) -> Trial:
    return min(trials, key=lambda trial: compute_loss_difference(trial.result, trials[0].result)[0])


def find_tied_trials(trials: Sequence[Trial]) -> list[Trial]:
    """The trials within one standard error of the best, in order of increasing loss."""
    differences = {
        trial: compute_loss_difference(trial.result, find_best_trial(trials).result)
        for trial in trials
    }
    ranked = sorted(trials, key=lambda trial: differences[trial][0])
    return [trial for trial in ranked if differences[trial][0] <= differences[trial][1]]


class Job:
    def __init__(
        self, observations: Array, actions: Array, groups: Array, workers: Executor
    ) -> None:
        self.observations, self.actions, self.workers = observations, actions, workers
        self.action_count: int = actions.shape[1]
        self.row_indices = np.arange(len(observations), dtype=np.int32)
        order = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
        self.folds = [self.row_indices[order % 5 != fold] for fold in range(5)]
        parts = [
            [self.row_indices[order % 40 == 5 * i + fold] for i in range(8)] for fold in range(5)
        ]
        self.validation_groups = [
            [part[:768] for part in fold_parts if len(part)] for fold_parts in parts
        ]
        self.target = np.empty(0)  # The density's parameters at each row.
        self.seeds = count()

    def initialise_state(
        self, components: int, variant: tuple[float, float], padded_count: int, seed: int
    ) -> TrainingState:
        (sharpness, decay), rng = variant, np.random.default_rng(seed)
        steepness = np.minimum(sharpness, sharpness ** np.sqrt(rng.random(64)))
        input_count = self.observations.shape[1]
        input_weights = steepness * rng.normal(0, input_count**-0.5, (input_count, 64))
        input_biases = rng.uniform(-0.5, 0.5, 64)
        input_biases -= (rng.choice(self.observations, 64) * input_weights.T).sum(1)
        means = rng.choice(self.actions, padded_count) * (components > 1)
        biases = np.r_[
            means.flat, np.full(means.size, -np.log(components) / 2), np.zeros(padded_count)
        ]
        layers = [
            (input_weights, input_biases),
            (rng.normal(0, 0.5 / 8, (64, 64)), np.zeros(64)),
            (np.zeros((64, len(biases))), biases),
        ]
        floats = [(w.astype(np.float32), b.astype(np.float32)) for w, b in layers]
        return TrainingState(
            floats, "likelihood", components, 0.01 if sharpness > 4 else 0.005, decay
        )

    def train_states(
        self, tasks: Sequence[tuple[TrainingState, Array, int]], targets: Array | None = None
    ) -> list[TrainingState]:
        """Trains each (state, row indices, steps) of `tasks` in the worker pool."""
        targets_by_loss = {"likelihood": self.actions, "reverse KL": self.target, "start": targets}
        futures = [
            self.workers.submit(
                train_network,
                state,
                self.action_count,
                self.observations,
                targets_by_loss[state.loss],
                row_indices,
                steps,
                next(self.seeds),
            )
            for state, row_indices, steps in tasks
        ]
        return [
            replace(task[0], layers=future.result())
            for task, future in zip(tasks, futures, strict=True)
        ]

    def predict_mixture(
        self, state: TrainingState, observations: Array, log_sd_scale: float = 0
    ) -> Mixtures:
        outputs = forward(np, state.layers, observations)
        means, log_sds, log_weights = unpack_mixture(
            np, outputs, self.action_count, state.components
        )
        active = slice(state.components)
        return means[active], log_sds[active] + log_sd_scale, log_weights[active]

    def compute_reverse_kl(self, state: TrainingState, observations: Array, target: Array) -> float:
        """Reverse KL of the Gaussian that the gate selects, from at least 4,096 samples."""
        observations, target = (
            np.tile(array, (1 + 4096 // len(array), 1)) for array in (observations, target)
        )
        means, log_sds, log_weights = self.predict_mixture(state, observations)
        selected = log_weights.argmax(0)[None, None]
        q = tuple(np.take_along_axis(part, selected, 0) for part in (means, log_sds, log_sds))
        noise = np.random.default_rng(0).standard_normal(q[0].shape, np.float32)
        return float(estimate_component_kl(np, q, target, noise, lambda value: value).mean())

    def evaluate_states(self, states: list[TrainingState], steps: int) -> RungResult:
        pairs = [
            (state, part)
            for state, parts in zip(states, self.validation_groups, strict=False)
            for part in parts
        ]
        if states[0].loss == "reverse KL":
            kls = [
                self.compute_reverse_kl(state, self.observations[part], self.target[part])
                for state, part in pairs
            ]
            return RungResult(steps, states, np.array(kls))
        mixtures = [self.predict_mixture(state, self.observations[part]) for state, part in pairs]
        means, log_sds, log_weights = (np.concatenate(p, -1) for p in zip(*mixtures, strict=True))
        x = np.concatenate([self.actions[part] for _, part in pairs]).T[None]
        losses_by_scale = {
            shift: np.minimum(-log_prob(np, (means, log_sds + shift, log_weights), x)[0], 22)
            for shift in (0.0, 0.15, 0.3, 0.6)
        }
        log_sd_scale = min(losses_by_scale, key=lambda shift: losses_by_scale[shift].mean())
        ends = np.cumsum([len(part) for _, part in pairs])[:-1]
        losses = np.array([part.mean() for part in np.split(losses_by_scale[log_sd_scale], ends)])
        return RungResult(
            steps, states, losses, log_sd_scale, float(((means[0] - x[0]) ** 2).mean())
        )

    def run_successive_halving(
        self, trials: list[Trial], fold_count: int, max_steps: int = 18000
    ) -> list[Trial]:
        """Successive halving, with the rules of docs/selection.md."""
        running, completed_steps = [trial for trial in trials if not trial.history], 0
        waiting = [trial for trial in trials if trial.history and trial.result is trial.history[-1]]
        for total_steps, max_trials in RUNGS:
            if total_steps > max_steps:
                break
            running += [trial for trial in waiting if trial.result.steps == completed_steps]
            if total_steps >= 670 and running:
                best_result = find_best_trial(running).result
                differences = [
                    compute_loss_difference(trial.result, best_result) for trial in running
                ]
                running = [
                    trial
                    for trial, (mean, error) in zip(running, differences, strict=True)
                    if mean - 2 * error <= max(trial.last_improvement, 0)
                ]
                running = sorted(
                    running,
                    key=lambda trial: compute_loss_difference(trial.history[-1], best_result)[0],
                )[:max_trials]
            active_fold_count = min(fold_count, 2) if total_steps > 2000 else fold_count
            tasks = [
                (
                    trial.states[i] if trial.states else trial.make_state(i),
                    self.folds[i],
                    total_steps - completed_steps,
                )
                for trial in running
                for i in range(active_fold_count)
            ]
            states, completed_steps, survivors = iter(self.train_states(tasks)), total_steps, []
            tolerance, next_tolerance = (
                0.0005 * max(1, n / 2000) ** 1.6 for n in (total_steps, 3 * total_steps)
            )
            for trial in running:
                trial.states = [next(states) for _ in range(active_fold_count)]
                trial.history.append(self.evaluate_states(trial.states, total_steps))
                improvement, error = compute_loss_difference(trial.result, trial.history[-1])
                trial.last_improvement = improvement
                if improvement > (-2 if total_steps <= 670 else 1) * tolerance:
                    trial.best_index = len(trial.history) - 1
                if improvement > (-2 * error - tolerance if total_steps < 670 else next_tolerance):
                    survivors.append(trial)
            running = survivors
        return trials

    def make_trial(self, components: int, variant: tuple[float, float], padded_count: int) -> Trial:
        return Trial(lambda seed: self.initialise_state(components, variant, padded_count, seed))

    def fit_density(self) -> tuple[TrainingState, float]:
        variant_trials = self.run_successive_halving(
            [self.make_trial(4, variant, MAX_COMPONENTS) for variant in VARIANTS], 5, 670
        )
        variant = VARIANTS[variant_trials.index(find_best_trial(variant_trials))]
        component_trials = [self.make_trial(k, variant, MAX_COMPONENTS) for k in (1, 2, 3, 6, 8)]
        component_trials.insert(3, find_best_trial(variant_trials))
        self.run_successive_halving(component_trials, 5)
        selected = min(find_tied_trials(component_trials), key=component_trials.index)
        states = self.train_states(
            [(selected.make_state(i), self.row_indices, selected.result.steps) for i in range(2)]
        )
        best_state = max(
            states,
            key=lambda state: log_prob(
                np, self.predict_mixture(state, self.observations), self.actions.T[None]
            ).sum(),
        )
        return best_state, selected.result.log_sd_scale

    def tabulate_density(
        self, density: TrainingState, log_sd_scale: float, observations: Array
    ) -> Array:
        parts = [
            part.reshape(-1, len(observations))
            for part in self.predict_mixture(density, observations, log_sd_scale)
        ]
        return np.ascontiguousarray(np.concatenate(parts).T, np.float32)

    def fit_m_projection(self) -> tuple[list[TrainingState], float]:
        selected = find_best_trial(
            self.run_successive_halving([self.make_trial(1, variant, 1) for variant in VARIANTS], 5)
        )
        result, longer = selected.result, selected.history[selected.best_index :][:2][-1]
        if longer.squared_error < 1.04 * result.squared_error:
            result = longer
        tasks = [
            (selected.make_state(5 + seed), self.row_indices, result.steps)
            for seed in range(SEED_COUNT)
        ]
        return self.train_states(tasks), result.log_sd_scale

    def make_starts(self, density: TrainingState, log_sd_scale: float) -> list[TrainingState]:
        """Starts from the density: each component, moment-matched, the heaviest, and gated."""

        def extract_components(components: Sequence[int]) -> TrainingState:
            mean_count = MAX_COMPONENTS * self.action_count
            indices = np.arange(mean_count).reshape(-1, self.action_count)[components].ravel()
            outputs = np.r_[indices, indices + mean_count]
            outputs = np.r_[outputs, np.array(components) - MAX_COMPONENTS]
            *hidden, (weights, biases) = density.layers
            layers: Layers = [*hidden, (weights[:, outputs], biases[outputs])]
            return TrainingState(layers, "reverse KL", len(components), density.learning_rate)

        means, log_sds, log_weights = self.predict_mixture(density, self.observations, log_sd_scale)
        weights = np.exp(log_weights)[:, None]
        starts = [extract_components([k]) for k in range(len(weights)) if weights[k].mean() >= 0.01]
        if density.components == 1:
            return starts
        mean = (weights * means).sum(0)
        variance = (weights * (np.exp(2 * log_sds) + (means - mean) ** 2)).sum(0)
        heaviest = np.take_along_axis(
            np.concatenate([means, log_sds], 1), weights.argmax(0)[None], 0
        )
        for targets in (np.r_[mean, np.log(variance) / 2], heaviest[0]):
            tasks = [(replace(starts[0], loss="start", learning_rate=0.005), self.row_indices, 100)]
            regressed = self.train_states(tasks, np.ascontiguousarray(targets.T, np.float32))[0]
            starts.append(replace(starts[0], layers=regressed.layers))
        return [*starts, extract_components(list(range(density.components)))]

    def fit_e_projection(self, density: TrainingState, log_sd_scale: float) -> list[TrainingState]:
        def make_start_trial(start: TrainingState, factor: float) -> Trial:
            return Trial(lambda _: replace(start, learning_rate=start.learning_rate * factor))

        starts = self.make_starts(density, log_sd_scale)
        short_trials = self.run_successive_halving(
            [make_start_trial(start, 0.1) for start in starts], 1, 220
        )
        best_two = np.argsort([trial.result.losses.mean() for trial in short_trials])[:2]
        finalists = self.run_successive_halving(
            [make_start_trial(starts[i], f) for i in best_two for f in (1, 0.1, 0.01)], 1
        )
        selected = max(find_tied_trials(finalists), key=lambda trial: trial.result.steps)
        steps = selected.result.steps
        task = (
            (selected.result.states[0], steps // 4)
            if steps >= 2000
            else (selected.make_state(0), steps)
        )
        return self.train_states([(task[0], self.row_indices, task[1])] * SEED_COUNT)


def read_log(file: str) -> list[Array]:
    with open(file) as stream:
        kinds = np.array([name[0] for name in stream.readline().split(",")])
        table = np.loadtxt(stream, delimiter=",")
    return [table[:, kinds == kind] for kind in "oag"]


def main() -> None:
    context = multiprocessing.get_context("spawn")
    core_queue = context.Queue()
    for core in CORES:
        core_queue.put(core)
    with ProcessPoolExecutor(len(CORES), context, initialise_worker, (core_queue,)) as workers:
        for _ in CORES:
            workers.submit(int)
        (observations, actions, groups), (test_observations, test_actions, _) = map(
            read_log, sys.argv[1:3]
        )
        log_scale = np.log(actions.std(0)).sum()
        observations, test_observations, actions, test_actions = (
            ((values - reference.mean(0)) / reference.std(0)).astype(np.float32)
            for reference, arrays in (
                (observations, (observations, test_observations)),
                (actions, (actions, test_actions)),
            )
            for values in arrays
        )
        job = Job(observations, actions, np.unique(groups[:, 0], return_inverse=True)[1], workers)
        with ThreadPoolExecutor() as threads:
            m_projection_future = threads.submit(job.fit_m_projection)
            density, log_sd_scale = job.fit_density()
            job.target = job.tabulate_density(density, log_sd_scale, observations)
            policies = job.fit_e_projection(density, log_sd_scale)

    def compute_log_likelihood(states: list[TrainingState], shift: float) -> float:
        mixtures = [job.predict_mixture(state, test_observations, shift) for state in states]
        return float(np.mean([log_prob(np, q, test_actions.T[None]) for q in mixtures]) - log_scale)

    test_target = job.tabulate_density(density, log_sd_scale, test_observations)
    kls = [job.compute_reverse_kl(state, test_observations, test_target) for state in policies]
    metrics = [
        compute_log_likelihood([density], log_sd_scale),
        compute_log_likelihood(*m_projection_future.result()),
        float(np.mean(kls)),
    ]
    print(json.dumps(metrics))


if __name__ == "__main__":
    main()
