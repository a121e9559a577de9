"""One adapter a solver. No other code touches a solver's own or private API."""
