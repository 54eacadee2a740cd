"""The refusals that pcacodec raises. Each message is one line that names the cause."""


class Error(Exception):
    """The base of every refusal."""


class UsageError(Error, ValueError):
    """Options that conflict or are out of range."""


class InputError(Error):
    """A picture that cannot be read, coded or written as asked."""


class FormatError(Error):
    """Bytes that are not a whole, unaltered `.pca` file of a known version."""


class CodebookError(Error):
    """A codebook that is damaged, missing, or not the one that a file needs."""


class LimitError(Error):
    """A picture or codebook past a stated limit."""


class TargetError(Error):
    """A size or PSNR target that is out of reach."""


class TrainingError(Error):
    """Training that diverged, or had too little to learn from."""
