# Is the objective at fault, or the single Gaussian? Every built-in config on the obstacle.
title: Every objective on the obstacle
demonstrations:
  two_peaks: {gap: 40, sd: 5}
unit: deg
collision: {between: [-5, 5]}
compare:
  - mse
  - m-projection
  - alpha
  - jensen-shannon
  - e-projection
  - mixture-m-projection
  - mixture-e-projection
  - flow-matching
