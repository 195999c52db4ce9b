# A template for your own log; `policyfit init LOG --action COLUMN` writes one for you.
# own-data.csv is made up: 60 drives of 20 decisions, ±20° with sd 5°, and mostly to the side that
# the car is already on.
title: Demonstrations from a file
demonstrations:
  file: own-data.csv             # a path, a glob or a list, relative to this file
  action: steering               # a name or a column number from 1; or a list of them
  observations: [offset, speed]  # what the policy sees; optional
  episode: drive                 # whole episodes are held out; optional
unit: deg
collision: {between: [-5, 5]}    # optional; `when: COLUMN` counts only rows where it is true
compare: [m-projection, e-projection]
seeds: 4
