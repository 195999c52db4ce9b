# Minimises ½ KL(p‖m) + ½ KL(q‖m) with m = (p + q) / 2, as a GAN does with a perfect critic.
description: The Jensen–Shannon divergence, symmetric in p and q
objective: {type: jensen-shannon}
