# The e-projection along the policy's own rollouts, differentiated through the vehicle's motion.
# support_weight keeps the paths where there are demonstrations. It needs a world.
description: The reverse KL over paths; sees where an action leads
base: e-projection
objective: {type: path-e-projection, horizon: 4, support_weight: 3, support_quantile: 0.8}
