# Covariate shift. The driver is recorded on a calm day and never strays, so its demonstrations
# show no recovery. The policies start off the centre line, and gusts push them about.
title: Why cloning drifts
demonstrations:
  driver:
    episodes: 20
    noise: 0.1
    start: {y: 0, heading: 0}
    disturbance: {}  # None.
unit: deg
world:  # Metres and seconds.
  vehicle: {type: bicycle, wheelbase: 2.7, speed: 8}
  track:
    points: [[0, 0], [20, 0], [30, 2], [39, 7], [48, 12], [58, 14], [68, 12], [77, 7], [86, 2],
             [96, 0], [116, 0]]
    width: 4
  start: {x: 0, y: [-1, 1], heading: [-5, 5]}
  disturbance: {position: 0.1, heading: 2}
compare:
  - {name: cloning, base: m-projection}
  - dagger
  - path-e-projection
