"""The e-invoice that a PDF carries as XML: Factur-X, ZUGFeRD 1 and 2, or UBL.

It is read in the process that runs PDFium, under that process's limits of time and memory.
"""

from collections.abc import Iterator, Mapping
from ctypes import c_ulong
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from moce.documents import limits
from moce.documents.pdf.records import AttachedInvoice
from moce.schema.errors import InputError

_STANDARD_NAMES = ("factur-x.xml", "zugferd-invoice.xml", "xrechnung.xml")
_CREDIT_NOTES = {"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "532"}
"""Of the type codes in UNTDID 1001."""
_UBL = "urn:oasis:names:specification:ubl:schema:xsd"


class _Syntax(NamedTuple):
    """Where the values are, without namespaces. A `*` stands for a name that versions differ in."""

    type_code: str
    fields: Mapping[str, str]
    item: str
    columns: Mapping[str, str]


_CII = _Syntax(
    "*/TypeCode",
    {
        "number": "*[IssueDateTime]/ID",
        "date": "*/IssueDateTime/*",
        "due_date": "*/*/SpecifiedTradePaymentTerms/DueDateDateTime/*",
        "service_date": "*/*/ActualDeliverySupplyChainEvent/OccurrenceDateTime/*",
        "order_number": "*/*/BuyerOrderReferencedDocument/IssuerAssignedID"
        " */*/BuyerOrderReferencedDocument/ID",
        "vendor": "*/*/SellerTradeParty/Name",
        "buyer": "*/*/BuyerTradeParty/Name",
        "vat_number": "*/*/SellerTradeParty/SpecifiedTaxRegistration/ID[@schemeID='VA']",
        "iban": "*/*/*/PayeePartyCreditorFinancialAccount/IBANID",
        "currency": "*/*/InvoiceCurrencyCode",
        "discount": "*/*/*/AllowanceTotalAmount",
        "charges": "*/*/*/ChargeTotalAmount",
        "net": "*/*/*/TaxBasisTotalAmount",
        "tax": "*/*/*/TaxTotalAmount",
        "total": "*/*/*/GrandTotalAmount",
        "amount_due": "*/*/*/DuePayableAmount",
    },
    "*/IncludedSupplyChainTradeLineItem",
    {
        "description": "SpecifiedTradeProduct/Name",
        "quantity": "*/BilledQuantity",
        "unit_price": "*/NetPriceProductTradePrice/ChargeAmount"
        " */GrossPriceProductTradePrice/ChargeAmount",
        "amount": "*/*/LineTotalAmount",
        "adjustments": ".//ActualAmount",
        "per": "*/*/BasisQuantity",
    },
)
_UBL_INVOICE = _Syntax(
    "InvoiceTypeCode",
    {
        "number": "ID",
        "date": "IssueDate",
        "due_date": "DueDate PaymentMeans/PaymentDueDate",
        "service_date": "Delivery/ActualDeliveryDate",
        "order_number": "OrderReference/ID",
        "vendor": "AccountingSupplierParty/Party/PartyLegalEntity/RegistrationName"
        " AccountingSupplierParty/Party/PartyName/Name",
        "buyer": "AccountingCustomerParty/Party/PartyLegalEntity/RegistrationName"
        " AccountingCustomerParty/Party/PartyName/Name",
        "currency": "DocumentCurrencyCode",
        "discount": "LegalMonetaryTotal/AllowanceTotalAmount",
        "charges": "LegalMonetaryTotal/ChargeTotalAmount",
        "net": "LegalMonetaryTotal/TaxExclusiveAmount",
        "tax": "TaxTotal/TaxAmount",
        "total": "LegalMonetaryTotal/TaxInclusiveAmount",
        "amount_due": "LegalMonetaryTotal/PayableAmount",
    },
    "*[Item]",
    {
        "description": "Item/Name",
        "quantity": "InvoicedQuantity CreditedQuantity",
        "unit_price": "Price/PriceAmount Price/AllowanceCharge/BaseAmount",
        "amount": "LineExtensionAmount",
        "adjustments": ".//AllowanceCharge/Amount",
        "per": "Price/BaseQuantity",
    },
)


def attached_invoice(pdf: pdfium.PdfDocument) -> AttachedInvoice | None:
    """The first one, by the standards' file names first. XML that cannot be read is an error."""
    files = [pdf.get_attachment(index) for index in range(pdf.count_attachments())]
    named = [(file.get_name().lower(), file) for file in files]
    for name, file in sorted(named, key=lambda pair: pair[0] not in _STANDARD_NAMES):
        if name.endswith(".xml") and (invoice := parse_invoice(_contents(file))):
            return invoice
    return None


def _contents(file: pdfium.PdfAttachment) -> bytes:
    raw.FPDFAttachment_GetFile(file, None, 0, size := c_ulong())
    if size.value > limits.MAX_XML_BYTES:
        raise InputError(f"it has {size.value:,} bytes; the limit is {limits.MAX_XML_BYTES:,}")
    return bytes(file.get_data()) if size.value else b""


def parse_invoice(data: bytes) -> AttachedInvoice | None:
    """`None` if it is XML of another kind."""
    try:
        root: Element = fromstring(data, forbid_dtd=True)
    except DefusedXmlException as error:
        raise InputError("it declares a document type or entities") from error
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"it is not well formed ({error})") from error
    ubl = _UBL in root.tag
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag in ("CrossIndustryInvoice", "CrossIndustryDocument"):
        syntax = _CII
    elif ubl and root.tag in ("Invoice", "CreditNote"):
        syntax = _UBL_INVOICE
    else:
        return None
    currency = next(_texts(root, syntax.fields["currency"]), None)

    def values(parent: Element, paths: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
        return {name: tuple(_texts(parent, path, currency)) for name, path in paths.items()}

    codes = _texts(root, syntax.type_code)
    return AttachedInvoice(
        values(root, syntax.fields),
        tuple(values(item, syntax.columns) for item in root.iterfind(syntax.item)),
        credit_note=root.tag == "CreditNote" or not _CREDIT_NOTES.isdisjoint(codes),
        texts=frozenset(
            text for e in root.iter() if (text := _text(e)) and "mimeCode" not in e.attrib
        ),
    )


def _texts(parent: Element, paths: str, currency: str | None = None) -> Iterator[str]:
    """An invoice may give its tax in a second currency too, which is left out."""
    for path in paths.split():
        for element in parent.iterfind(path):
            if (text := _text(element)) and currency in (None, element.get("currencyID", currency)):
                yield text


def _text(element: Element) -> str:
    return " ".join((element.text or "").split())
