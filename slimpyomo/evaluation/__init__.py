"""How good a card is on data: metrics, resampling, plots and the report."""
