# With a component for each mode, maximum likelihood need not cover the valley.
description: Maximum likelihood with a mixture of two Gaussians
base: m-projection
policy: {head: mixture, components: 2}
