"""SMOTE: synthetic rows between neighbours of a rare class. They are only ever trained on."""

from turbinewatch.arrays import Floats, Ints

NEIGHBOURS = 5
FEWEST_ROWS = NEIGHBOURS + 1


def smote(features: Floats, classes: Ints, seed: int) -> tuple[Floats, Ints]:
    """Bring every class up to the size of the largest."""
    # Imported here: it takes a second, and most histories have no labels.
    from imblearn.over_sampling import SMOTE

    balanced, labels = SMOTE(k_neighbors=NEIGHBOURS, random_state=seed).fit_resample(
        features, classes
    )
    return balanced, labels
