"""Reading, judging and verifying a model, once for every family."""
