# Drivers prefer the side that they are already on: the peak at +20° has the weight
# 1 / (1 + exp(−2 × offset)). The best Gaussian policy switches side at offset 0.
title: The preferred side depends on the car's offset
demonstrations:
  observations: {offset: {uniform: [-1, 1]}}
  mixture:
    - {weight: 0.5, mean: -20, sd: 5}
    - {weight: 0.5, mean: 20, sd: 5, log_weight_slope: {offset: 2}}
unit: deg
collision: {between: [-5, 5]}
compare: [m-projection, e-projection]
