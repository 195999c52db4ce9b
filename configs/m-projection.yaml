# Minimises KL(p‖q). The policy matches the demonstrations' mean and variance, so it covers every
# mode and the valleys between them.
description: Maximum likelihood, the forward KL; covers every mode
objective: {type: m-projection}
policy: {head: gaussian, hidden: [64, 64], activation: tanh}
training: {steps: auto, batch: 256, learning_rate: auto, start: best}
