"""Heavy sets: one conjunction."""
