"""From a Pyomo model with logic to one with linear constraints only, with nothing left out."""
