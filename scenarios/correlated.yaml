# Two joints move together: each has an sd of 10°, and they correlate at 0.95. correlated.csv is made
# up, with exactly these moments. A diagonal Gaussian cannot follow the ridge, so the m-projection
# covers it and the e-projection fits inside it, with an sd of 10° × √(1 − 0.95²) = 3.12°.
title: Two actions that move together
demonstrations:
  file: correlated.csv
  action: [shoulder, elbow]
unit: deg
compare:
  - m-projection
  - e-projection
  - {name: full m-projection, base: m-projection, policy: {covariance: full}}
  - {name: full e-projection, base: e-projection, policy: {covariance: full}}
