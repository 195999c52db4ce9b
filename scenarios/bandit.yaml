# The bimodal bandit of Chan et al., "Greedification Operators for Policy Optimization" (2021). The
# target is p ∝ exp(Q / temperature), so the e-projection is the actor's step in soft actor-critic.
title: A bandit with two rewarding actions
demonstrations:
  reward:
    bumps:
      - {height: 1, mean: -0.5, sd: 0.1}
      - {height: 1.5, mean: 0.5, sd: 0.1}
    temperature: 0.1
    between: [-1, 1]
compare: [m-projection, e-projection]
