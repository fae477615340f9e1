"""An expert for moce that reads QR codes."""

import cv2
import numpy as np

from moce.evidence.geometry import clip
from moce.evidence.records import Passage, Passages
from moce.schema.expert import Card


class QrReader:
    card = Card(
        name="qr",
        summary="Reads QR codes",
        model="opencv",
        provides="passages",
        cost=0.1,
        cues=("qr code", "qr"),
    )
    identity = f"opencv@{cv2.__version__}"

    def __init__(self, options, runtime):
        self.detector = None

    def load(self):
        self.detector = self.detector or cv2.QRCodeDetector()

    def run(self, image, request):
        found, texts, corners, _ = self.detector.detectAndDecodeMulti(np.asarray(image))
        codes = zip(texts, corners, strict=True) if found else ()
        boxed = [(text, clip([*at.min(0), *at.max(0)], image.size)) for text, at in codes]
        return Passages(tuple(Passage(text, box) for text, box in boxed if text))
