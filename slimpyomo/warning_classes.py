"""The warnings that slimpyomo gives. Each says what was left out, left open, or paid for a constraint."""


class SlimPyomoWarning(UserWarning):
    """Base of every warning that slimpyomo gives.

    Examples
    --------
    >>> import warnings
    >>> import slimpyomo as sp
    >>> with warnings.catch_warnings(action="ignore", category=sp.SlimPyomoWarning):
    ...     sp.Binarizer().fit([[1, 0], [1, 1]]).dropped_
    {'x0': 'it is constant'}
    """


class TableWarning(SlimPyomoWarning):
    """Rows or columns of a table were left out, or may hold typing errors.

    Examples
    --------
    >>> import warnings
    >>> import slimpyomo as sp
    >>> with warnings.catch_warnings(record=True, action="always", category=sp.TableWarning) as caught:
    ...     _ = sp.Binarizer().fit([[1, 0], [1, 1]])
    >>> print(caught[0].message)
    Dropped 'x0' (it is constant).
    """


class LeakWarning(SlimPyomoWarning):
    """One column predicts the outcome almost perfectly, as one that was recorded after the outcome would.

    Examples
    --------
    >>> import warnings
    >>> import slimpyomo as sp
    >>> with warnings.catch_warnings(record=True, action="always", category=sp.LeakWarning) as caught:
    ...     _ = sp.RiskScoreClassifier().fit([[0], [1]] * 50, [0, 1] * 50)
    >>> len(caught)
    1
    """


class CategoryWarning(SlimPyomoWarning):
    """The rows hold a category that the card does not know, or lack one that it tests.

    Examples
    --------
    >>> import warnings
    >>> import slimpyomo as sp
    >>> card = sp.Scorecard({"cat": 1}, intercept=0, cuts={"cat": sp.Cut("pet", "=", "cat", known=("cat", "dog"))})
    >>> with warnings.catch_warnings(action="ignore", category=sp.CategoryWarning):
    ...     card.total({"pet": "eel"})
    array([0.])
    """


class CardWarning(SlimPyomoWarning):
    """A card lacks some counts of its training rows, because it was edited or is from an early release.

    Examples
    --------
    >>> import pathlib, warnings
    >>> import slimpyomo as sp
    >>> sp.SLIMClassifier(1).fit([[0], [1]], [0, 1]).scorecard_.save(path := pathlib.Path("card.json"))
    >>> _ = path.write_text(path.read_text().replace('"x0": 1', '"x0": 2'))
    >>> with warnings.catch_warnings(action="ignore", category=sp.CardWarning):
    ...     sp.load(path).bands
    ()
    """


class CalibrationWarning(SlimPyomoWarning):
    """A constraint on the rows above a fixed risk could be met only by bending the card's risks.

    Examples
    --------
    >>> import warnings
    >>> import slimpyomo as sp
    >>> from slimpyomo.constraints import MinTPR
    >>> from slimpyomo.models import riskslim_mip
    >>> data = sp.Dataset([[0], [0], [1], [1]], [0, 1, 0, 1], sample_weight=[9, 1, 3, 1])
    >>> with warnings.catch_warnings(action="ignore", category=sp.CalibrationWarning):
    ...     sp.solve(riskslim_mip(data, constraints=[MinTPR(0.5, threshold=0.5)])).scorecard.risk_table().round(2)
       total  last_total  risk  rows  weight  observed
    0    0.0         0.0  0.12     2    10.0      0.10
    1    3.0         3.0  0.73     2     4.0      0.25
    """


class SearchWarning(SlimPyomoWarning):
    """A job went on without something: a start card, a shard, the compile cache, or a figure for its report.

    Examples
    --------
    >>> import warnings
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import riskslim_mip
    >>> model = riskslim_mip(sp.Dataset([[0], [1], [1], [0]], [0, 1, 1, 1]), points=(0, 2))
    >>> with warnings.catch_warnings(action="ignore", category=sp.SearchWarning):
    ...     sp.solve(model, start=sp.Scorecard({"x0": 9}, intercept=0)).status
    'optimal'
    """
