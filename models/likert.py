r"""A screening scale from a questionnaire (Ustun, 2017, Definition 8.1).

    minimize    loss + any ridge + c0 * sum_k asked_k
    subject to  loss >= the logistic loss of total + intercept, as in RiskSLIM
                total = sum of points_j over the steps j that an answer reaches, with points_j >= 0
                asked_k >= selected_j for each step j of question k,  sum_k asked_k <= max_questions

Steps are nested, so a question's points never fall as its answer rises. The thesis bounds the sum of a
question's `selected` by `asked`, which would leave it one step.
"""

from collections.abc import Iterable

import pandas as pd
import pyomo.environ as pyo

from slimpyomo.data.checks import integer
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.raw_table import RawTable
from slimpyomo.data.scales import Levels, step_cuts, steps_of
from slimpyomo.errors import InputError
from slimpyomo.models.parts.blocks import BlockRule, attach, finish
from slimpyomo.models.parts.data_checks import require_dataset
from slimpyomo.models.parts.domains import Points, Values, read_points
from slimpyomo.models.parts.formulation import read_price
from slimpyomo.models.parts.logistic import Scale
from slimpyomo.models.parts.logistic_options import read_logistic
from slimpyomo.models.riskslim import risk_score


def likert_minlp(
    data: Dataset,
    *,
    points: Points = (0, 5),
    intercept: Values | None = None,
    c0: float | None = None,
    constraints: Iterable[BlockRule] | None = (),
    scale: Scale = 1.0,
    loss: str = "cuts",
    max_questions: int | None = None,
    reverse: Iterable[str] = (),
    levels: Levels = None,
    ridge: float = 0.0,
) -> pyo.ConcreteModel:
    """Build the model of a scale that gives each answer to a few questions its points, for `slimpyomo.solve`.

    The model's features are steps, named like ``sleep>=2``, and its columns are the questions. Its card reads
    raw answers, and refuses one that is skipped or outside its question's scale.

    Parameters
    ----------
    data : Dataset
        A column of answers for each question: integers, or an ordered categorical.
    points
        For each step, as in `riskslim_mip`; never negative.
    c0 : float, optional
        The price of a question.
    intercept, constraints, scale, loss, ridge
        As in `riskslim_mip`.
    max_questions : int, optional
        It becomes the block ``model.max_questions``.
    reverse : list of str
        Questions on which a lower answer earns more points. Their steps are named like ``sleep<=1``.
    levels : list or mapping, optional
        The possible answers in order, for all questions or by question. By default, an ordered
        categorical's categories, or the integers from a question's lowest answer to its highest.

    Returns
    -------
    ConcreteModel
        It has the components of `riskslim_mip`, and `asked` says which questions are on the card.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.models import likert_minlp
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> answers = (X[["age", "bmi", "bp"]].rank(pct=True) * 2.99).astype(int)  # thirds, as answers from 0 to 2
    >>> sp.solve(likert_minlp(sp.Dataset(answers, y > 140), max_questions=1)).scorecard.points
    {'bmi>=1': 1, 'bmi>=2': 1}
    """
    answers = require_dataset(data, may_have_strata=True).frame()
    cuts = step_cuts(answers, levels, reverse, if_missing="error")
    steps = Dataset(
        steps_of(answers, cuts),
        pd.Series(data.labels(), name=data.outcome),
        sample_weight=data.sample_weight,
        positive=data.classes[1],
        sources={name: cut.column for name, cut in cuts.items()},
    )
    steps.strata, steps.stratum, steps.table = data.strata, data.stratum, RawTable(answers, cuts, data.features)
    steps.target = data.target
    return attach(model_on_steps(steps, max_questions, points, c0, scale, ridge, intercept, loss), constraints)


def model_on_steps(
    steps: Dataset,
    max_questions: int | None,
    points: Points,
    c0: float | None,
    scale: Scale,
    ridge: float,
    intercept: Values | None = None,
    loss: str = "cuts",
) -> pyo.ConcreteModel:
    """Build the model on answers that are already coded as steps."""
    domains, price = read_points(steps, points, default=(0, 5)), read_price(c0)
    for step, domain in domains.items():
        if domain.low < 0:
            raise InputError(f"The step {step!r} may not get negative points. To score low answers, use reverse.")
    logistic = read_logistic(steps, domains, intercept, scale, loss, ridge)
    model = risk_score("Likert scale", steps, domains, logistic, lambda m: price * pyo.quicksum(m.asked.values()))
    finish(model, logistic, ())
    if max_questions is not None:  # a block like the user's own, which can be switched off or named in a conflict
        most = integer(max_questions, "max_questions", low=0)
        model.max_questions = pyo.Block(doc="The limit on the number of questions.")
        model.max_questions.limit = pyo.Constraint(
            expr=pyo.quicksum(model.asked.values()) <= most, doc="At most so many questions are asked."
        )
    return model
