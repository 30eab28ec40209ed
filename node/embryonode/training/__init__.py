"""Training and evaluation, for every model in the product."""
