# Minimises KL(q‖p) by maximising E_q[log p] + entropy_weight × H(q). It has several local optima,
# so `start: best` tries several starts and keeps the lowest objective.
description: The reverse KL; settles on one mode
objective: {type: e-projection, entropy_weight: 1}
policy: {head: gaussian, hidden: [64, 64], activation: tanh}
training: {steps: auto, batch: 256, learning_rate: auto, start: best}
