"""The process that runs PDFium. It answers pickled requests until its input is closed."""

import gc
import os
import pickle
import re
import signal
import sys
import threading
from contextlib import closing
from queue import SimpleQueue
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from cachetools import LRUCache

from moce.documents.pdf import reading
from moce.documents.pdf.attachments import attached_invoice
from moce.documents.pdf.choices import Choice
from moce.documents.pdf.records import NotOpenError, Summary
from moce.schema.errors import InputError

_KEPT = 4
_FILLED_IN = (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT)
_BUTTONS = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_UNSHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_OF_PAGES: dict[str, Any] = {
    "read": reading.read,
    "text": reading.search_text,
    "margins": reading.margins,
    "draw": reading.draw,
}


class _Document:
    def __init__(self, data: bytes) -> None:
        self.pdf = pdfium.PdfDocument(data)
        if self.pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            self.pdf.close()
            raise InputError("is an XFA form; print it to a plain PDF")
        self.pdf.init_forms()
        # PDFium does not tell, but the dictionary of an XObject is never compressed.
        self._layered = re.search(rb"/OC[\s<]", data) is not None
        self._fields: dict[int, list[Choice]] = {}

    def answer(self, job: str, *arguments: Any) -> object:
        if job == "summary":
            return Summary(len(self.pdf), f"pdfium@{pdfium.PDFIUM_INFO}")
        if job == "labels":
            return [self.pdf.get_page_label(index) for index in range(len(self.pdf))]
        if job == "invoice":
            return attached_invoice(self.pdf)
        index, *rest = arguments
        with closing(self._page(index)) as page:
            source = reading.Source(page, index + 1, self._fields.get(index, ()), self._layered)
            return _OF_PAGES[job](source, *rest)

    def _page(self, index: int) -> pdfium.PdfPage:
        """What was typed into a form is no part of the text layer until the page is flattened."""
        page = self.pdf[index]
        filled_in, fields = False, []
        for number in range(raw.FPDFPage_GetAnnotCount(page)):
            note = raw.FPDFPage_GetAnnot(page, number)
            filled_in |= raw.FPDFAnnot_GetSubtype(note) in _FILLED_IN
            if field := self._button(note):
                fields.append(field)
            raw.FPDFPage_CloseAnnot(note)
        if not filled_in or index in self._fields:
            return page
        self._fields[index] = fields
        # Flattening overlooks a size that the page inherits.
        bounds = page.get_bbox()
        page.set_mediabox(*bounds)
        page.set_cropbox(*bounds)
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
        page.close()
        return self.pdf[index]

    def _button(self, note: Any) -> Choice | None:
        form = self.pdf.formenv
        if not form or raw.FPDFAnnot_GetFormFieldType(form, note) not in _BUTTONS:
            return None
        if raw.FPDFAnnot_GetFlags(note) & _UNSHOWN:
            return None
        raw.FPDFAnnot_GetRect(note, rect := raw.FS_RECTF())
        ticked = bool(raw.FPDFAnnot_IsChecked(form, note))
        return Choice((rect.left, rect.bottom, rect.right, rect.top), ticked)


class _Documents(LRUCache[int, _Document]):
    def popitem(self) -> tuple[int, _Document]:
        key, document = super().popitem()
        document.pdf.close()
        return key, document

    def answer(self, key: int, data: bytes | None, request: tuple[Any, ...]) -> object:
        """The result, or the exception for the caller to raise."""
        try:
            if data is not None:
                self[key] = _Document(data)
            return self[key].answer(*request) if key in self else NotOpenError()
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                return InputError(
                    "the PDF is encrypted; open it with its password, "
                    "and save or print a copy without one"
                )
            return InputError("the PDF is truncated or damaged")
        except InputError as error:
            return error
        except (ArithmeticError, ValueError, MemoryError) as error:
            return InputError(f"the PDF has sizes or places that cannot be used ({error!r})")


def serve() -> None:
    # A page makes many small objects and no garbage that needs the collector.
    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a library prints must not get among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    documents = _Documents(_KEPT)
    reply: object = os.getpid()
    while True:
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
        del reply
        reply = documents.answer(*requests.get())


def _listen(requests: SimpleQueue[Any]) -> None:
    """Ends the process with its parent, even while PDFium is busy."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)
