# People driving a miniature race car, from freddiefreeloader1/Imitation-Learning-for-Driving-Control.
# Give the files with --set demonstrations.file=PATH/race_laps.csv
# and --set world.track.file=PATH/race_track.csv
title: Three laps in a miniature race car
demonstrations:
  file: race_laps.csv
  observations: [x, y, heading]
  action: steering
  scale: 10  # The log's steering runs from -1 to 1.
  episode: lap
unit: deg
world:  # Metres and seconds.
  vehicle: {type: bicycle, wheelbase: 0.101, speed: 1.95, max_steering: 10}
  track: {file: race_track.csv, width: 0.83, laps: 3}
  start: {x: 0, y: [-0.15, 0.15], heading: [-12, 6]}
  time_step: 0.1
  max_steps: 250
compare: [m-projection, e-projection, path-e-projection]
seeds: 8
