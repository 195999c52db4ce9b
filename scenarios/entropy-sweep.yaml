# On a peak the policy's sd is 5° × √entropy_weight. With enough weight it spreads over both peaks.
title: How much entropy is safe
demonstrations:
  two_peaks: {gap: 40, sd: 5}
unit: deg
collision: {between: [-5, 5]}
compare: [e-projection]
sweep:
  objective.entropy_weight: [0.1, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4]
