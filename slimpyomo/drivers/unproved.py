"""The warning for a search without a proof. It stands apart from the others, since it imports scikit-learn."""

from sklearn.exceptions import ConvergenceWarning

from slimpyomo.warning_classes import SlimPyomoWarning


class UnprovedWarning(SlimPyomoWarning, ConvergenceWarning):
    """A search ended before its card was proved best. It is also scikit-learn's `ConvergenceWarning`.

    Examples
    --------
    >>> import warnings
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> with warnings.catch_warnings(action="ignore", category=sp.UnprovedWarning):
    ...     sp.RiskSLIMClassifier(12, time_limit=0.5).fit(X, y).result_.status
    'time_limit'
    """
