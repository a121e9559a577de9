"""From a Pyomo model with logic to one with linear rows only, with nothing left out."""
