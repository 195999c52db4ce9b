# Minimises (1 − ∫ p^α q^(1−α)) / (α (1 − α)): the e-projection at α = 0, the m-projection at 1.
description: The α-divergence, between the two projections
objective: {type: alpha, alpha: 0.5}
