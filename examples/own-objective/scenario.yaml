# The Hellinger distance is the α-divergence at ½, up to a factor. Its best Gaussian here covers
# both peaks, with mean 0° and sd 20.07°.
title: The Hellinger distance on the obstacle
demonstrations:
  two_peaks: {gap: 40, sd: 5}
unit: deg
collision: {between: [-5, 5]}
compare:
  - e-projection
  - {name: hellinger, objective: {type: hellinger}}
seeds: 4
