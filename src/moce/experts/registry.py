"""The built-in experts by name."""

from moce.experts.deplot import Deplot, DeplotOptions
from moce.experts.detr import Detr, DetrOptions
from moce.experts.ocr import Ocr, OcrOptions
from moce.experts.sam import Sam, SamOptions
from moce.schema.expert import Expert
from moce.schema.runtime import Options, Runtime


class ExpertOptions(Options):
    detr: DetrOptions = DetrOptions()
    sam: SamOptions = SamOptions()
    deplot: DeplotOptions = DeplotOptions()
    ocr: OcrOptions = OcrOptions()


def build_experts(options: ExpertOptions, runtime: Runtime) -> dict[str, Expert]:
    """Nothing is downloaded or loaded until an expert is first run."""
    return {
        "detr": Detr(options.detr, runtime),
        "sam": Sam(options.sam, runtime),
        "deplot": Deplot(options.deplot, runtime),
        "ocr": Ocr(options.ocr, runtime),
    }
