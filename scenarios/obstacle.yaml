# Half the drivers steer 20° left of an obstacle and half 20° right. Steering within ±5° hits it.
title: Left or right around an obstacle
demonstrations:
  two_peaks: {gap: 40, sd: 5}
  count: 20000
unit: deg
collision: {between: [-5, 5]}
compare:
  - m-projection
  - e-projection
  # A plain start ends on a local optimum, which collides more than the m-projection does.
  - {name: e-projection from the centre, base: e-projection, training: {start: centre}}
seeds: 8
seed: 0
