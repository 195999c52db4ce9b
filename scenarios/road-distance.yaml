# The road, with the obstacle ever further away. The m-projection's first decision stays as bad,
# but with more room its own noise breaks the tie in time.
title: More room before the obstacle
demonstrations:
  driver: {episodes: 2000}
unit: deg
collision: {between: [-5, 5]}  # Judges the first decision, beside the rollouts.
world:                         # Metres and seconds.
  vehicle: {type: bicycle}
  obstacles:
    - {x: 9, y: 0, radius: 1.8}
  edges: [-6, 6]
  start: {x: 0, y: [-0.1, 0.1], heading: [-1, 1]}
  goal: {x: 20}                # Beyond the furthest obstacle.
  max_steps: 30
compare: [m-projection, e-projection]
seeds: 4
sweep:
  world.obstacles.1.x: [8, 9, 10, 12, 14, 16]
