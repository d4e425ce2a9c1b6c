"""Turn an estimator as an older format stored it into what the current one stores."""

from lowdim._saving.models import Model

FORMAT_VERSION = 2


def migrated(model: Model, version: int) -> Model:
    """`model` has not been checked yet."""
    if version < 2 and model.name == "KernelFDA" and model.state:
        return model._replace(state=model.state | {"temperature_": 1.0})
    return model
