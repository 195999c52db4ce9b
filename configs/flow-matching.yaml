# The network learns a velocity that carries Gaussian noise to the demonstrated actions. It keeps every
# mode, however many there are, but has no density to compare.
description: Flow matching; keeps every mode, and is sampled in a few steps
objective: {type: flow-matching}
policy: {head: flow, hidden: [64, 64, 64]}
