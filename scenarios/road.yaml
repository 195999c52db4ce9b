# The obstacle, driven. A driver swerves left or right at random, so its first decision is about
# ±20°. The policies then drive the same road, and real hits are counted.
title: Driving around an obstacle
demonstrations:
  driver: {episodes: 2000, left_share: 0.5, clearance: 1.2, look_ahead: 6, noise: 5}
unit: deg
collision: {between: [-5, 5]}  # Judges the first decision, beside the rollouts.
world:                         # Metres and seconds.
  vehicle: {type: bicycle, wheelbase: 2.7, speed: 8, max_steering: 45}
  obstacles:
    - {x: 9, y: 0, radius: 1.8}
  edges: [-6, 6]
  start: {x: 0, y: [-0.1, 0.1], heading: [-1, 1]}
  goal: {x: 15}
  time_step: 0.2
  max_steps: 30
compare: [m-projection, e-projection, mixture-m-projection]
