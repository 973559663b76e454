"""The errors that a user can mend. Each message names the place and the remedy."""


class EvodedupError(Exception):
    """The base of every error that evodedup raises on purpose."""


class InputError(EvodedupError):
    """Data, labels, a configuration or an option cannot be used as given."""


class FormulaError(EvodedupError):
    """A formula's text is wrong."""


class ModelError(EvodedupError):
    """A model file is damaged, or from a later release."""


class OutputError(EvodedupError):
    """A result could not be written. Earlier files are left as they were."""
