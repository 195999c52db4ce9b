# Three obstacles and a fresh choice of side at each: eight routes. Compare how often each policy
# collides with how many of the routes it keeps.
title: A slalom of three obstacles
demonstrations:
  driver: {episodes: 1000}
unit: deg
collision: {between: [-5, 5]}  # Judges the first decision, beside the rollouts.
world:                         # Metres and seconds.
  vehicle: {type: bicycle}
  obstacles:
    - {x: 9, y: 0, radius: 1.8}
    - {x: 25, y: 0, radius: 1.8}
    - {x: 41, y: 0, radius: 1.8}
  edges: [-6, 6]
  start: {x: 0, y: [-0.1, 0.1], heading: [-1, 1]}
  goal: {x: 46}
  max_steps: 60
compare: [m-projection, e-projection, mixture-m-projection, path-e-projection]
