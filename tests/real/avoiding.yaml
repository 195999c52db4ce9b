# Recorded paths of a robot tool past six cylinders, from ScheiklP/movement-primitive-diffusion.
# Give the file with --set demonstrations.file=PATH/avoiding.csv
title: A robot tool among six cylinders
demonstrations:
  file: avoiding.csv
  observations: [x, y]
  action: [step_x, step_y]
  episode: episode
unit: m
world:
  vehicle: {type: point}
  obstacles:  # Each radius is the cylinder's plus the tool's 0.01.
    - {x: 0.5, y: -0.1, radius: 0.04}
    - {x: 0.425, y: 0.08, radius: 0.035}
    - {x: 0.575, y: 0.08, radius: 0.035}
    - {x: 0.35, y: 0.26, radius: 0.035}
    - {x: 0.5, y: 0.26, radius: 0.035}
    - {x: 0.65, y: 0.26, radius: 0.035}
  start: {x: 0.525, y: -0.28}
  goal: {y: 0.35}
  max_steps: 62
compare: [m-projection, e-projection, mixture-m-projection, path-e-projection]
seeds: 8
