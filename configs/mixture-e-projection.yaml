# With a component for each mode, the reverse KL need not forget one.
description: The reverse KL with a mixture of two Gaussians
base: e-projection
policy: {head: mixture, components: 2}
