# With several components, the policy can keep several routes. The support term therefore leaves the
# rarer routes alone, and pushes harder where there is almost no data.
description: The reverse KL over paths with a mixture of eight Gaussians
base: path-e-projection
objective: {support_weight: 10, support_quantile: 0.25}
policy: {head: mixture, components: 8, covariance: full}
training: {batch: 128}
