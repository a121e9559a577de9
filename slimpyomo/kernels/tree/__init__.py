"""What the compiled trees of all losses share: the table, boxes, propagation and sweeps."""
