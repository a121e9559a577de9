"""Example data that needs no download."""

import pandas as pd

from slimpyomo.data.cuts import Cut
from slimpyomo.data.dataset import Dataset


def breast_cancer() -> tuple[Dataset, dict[str, Cut]]:
    """Return scikit-learn's Wisconsin breast cancer table (Wolberg, Street and Mangasarian), cut at its quartiles."""
    from sklearn.datasets import load_breast_cancer

    table = load_breast_cancer(as_frame=True)
    cuts = [
        Cut(name, ">=", float(f"{quartile:.4g}"))
        for name, column in table.data.items()
        for quartile in column.quantile([0.25, 0.5, 0.75])
    ]
    data = Dataset(
        pd.DataFrame({str(cut): cut(table.data[cut.column]) for cut in cuts}),
        table.target_names[table.target],
        positive="malignant",
        sources={str(cut): cut.column for cut in cuts},
    )
    return data, {str(cut): cut for cut in cuts}
