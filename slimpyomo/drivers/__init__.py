"""From a model to a verified result."""
