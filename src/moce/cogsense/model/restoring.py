"""Putting a checkpoint's LVIP head and its scorer into a model that was loaded from it."""

from moce.cogsense.model.adapters import add_adapter, set_strength
from moce.cogsense.model.stored import read_extras
from moce.cogsense.model.student import Student
from moce.models.loading import Checkpoint
from moce.schema.errors import MoceError


def restore(student: Student, checkpoint: Checkpoint, *, scorer: bool) -> bool:
    """Return whether there was a head. Without `scorer`, the model is left its own scorer."""
    head, adapter = read_extras(checkpoint)
    try:
        if head:
            student.lvip.load_state_dict(head)
        if adapter and scorer:
            add_adapter(student, min(min(factor.shape) for factor in adapter.values()))
            if student.language.load_state_dict(adapter, strict=False).unexpected_keys:
                raise RuntimeError("unknown names")
            set_strength(student, 0)
    except RuntimeError as error:
        raise MoceError(f"{checkpoint.model}: its LVIP head or adapter does not fit it") from error
    return bool(head)
