"""The warnings that slimpyomo gives. None stands for a wrong result: each says what was left out, or left open."""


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
    """A card lacks its counts of training rows, or holds typed risks only nearly.

    Examples
    --------
    >>> import warnings
    >>> import slimpyomo as sp
    >>> from slimpyomo.evaluation import published_card
    >>> with warnings.catch_warnings(action="ignore", category=sp.CardWarning):
    ...     published_card({"fever": 1, "cough": 1}, risks={0: 0.1, 1: 0.15, 2: 0.9}).points
    {'fever': 1, 'cough': 1}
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
