# Two laps of a closed track with an obstacle on each straight. The driver passes either on a side
# of its own choice, and follows the centre line in between.
title: Two laps of a circuit
demonstrations:
  driver: {}
unit: deg
world:  # Metres and seconds.
  vehicle: {type: bicycle, wheelbase: 2.7, speed: 8}
  track:
    points: [[0, 0], [50, 0], [58, 2], [64, 8], [66, 16], [64, 24], [58, 30], [50, 32], [40, 32],
             [32, 35], [26, 41], [18, 44], [-20, 44], [-31, 41], [-39, 33], [-42, 22], [-39, 11],
             [-31, 3], [-20, 0]]
    width: 10
    closed: true
    laps: 2
  obstacles:
    - {x: 28, y: 0, radius: 1.5}
    - {x: -6, y: 44, radius: 1.5}
  start: {x: 0, y: [-0.5, 0.5], heading: [-3, 3]}
  rollouts: 1000
compare: [m-projection, e-projection, path-e-projection]
