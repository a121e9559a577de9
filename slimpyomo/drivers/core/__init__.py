"""What every family shares: the standard form, the feasibility check, the search state and the verification."""
