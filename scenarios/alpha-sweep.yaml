# The α-divergence runs from the e-projection at 0 to the m-projection at 1. The policy does not
# follow smoothly: it jumps from one peak to the centre.
title: From the e-projection to the m-projection
demonstrations:
  two_peaks: {gap: 40, sd: 5}
unit: deg
collision: {between: [-5, 5]}
compare: [alpha]
sweep:
  objective.alpha: {from: 0, to: 1, step: 0.05}
