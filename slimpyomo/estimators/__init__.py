"""scikit-learn front ends for raw tables."""
