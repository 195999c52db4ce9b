# Both objectives see only the same few samples: log p is fitted to them, and each seed draws its
# own. The spread over seeds then includes the luck of the draw.
title: How many demonstrations it takes
demonstrations:
  two_peaks: {gap: 40, sd: 5}
  density: fitted
resample: true
unit: deg
collision: {between: [-5, 5]}
compare: [m-projection, e-projection]
sweep:
  demonstrations.count: [10, 30, 100, 300, 1000, 3000]
