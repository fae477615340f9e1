"""Invoices with a text layer, and the XML of e-invoices to attach to them."""

import io

import pypdfium2 as pdfium
from papers import pdf

ITEMS = (("Copy paper", "3", "20.00", "60.00"), ("Desk lamp", "2", "70.00", "140.00"))


def rows(number="000451", total="240.00", items=ITEMS, header=()):
    return [
        "Harbour Supplies Ltd",
        "4 Quay Road, Bristol BS1 4DJ",
        "",
        "INVOICE",
        f"Invoice number: {number}",
        "Invoice date: 14 May 2024",
        "Due date: 13 June 2024",
        "Policy: P-77",
        "",
        "Bill to:",
        "Linden Studio Ltd",
        "18 Mill Lane, Leeds LS1 2AB",
        "",
        header or ("Description", "Quantity", "Unit price", "Amount"),
        *items,
        "",
        ("", "", "Subtotal", "200.00"),
        ("", "", "VAT 20%", "40.00"),
        ("", "", "Total GBP", total),
    ]


def invoice(**changes):
    return pdf(rows(**changes))


def attached(data, xml, name="factur-x.xml"):
    document = pdfium.PdfDocument(data)
    document.new_attachment(name).set_data(xml.encode() if isinstance(xml, str) else xml)
    document.save(file := io.BytesIO())
    return file.getvalue()


def nested(path, text):
    """`<a><b>text</b></a>` for "a/b"."""
    for name in reversed(path.split("/")):
        text = f"<{name}>{text}</{name.split()[0]}>"
    return text


def cii(version=2, total="240.00", items=ITEMS, code="380", date="20240514"):
    root, head, body, trade, sums = {
        1: "CrossIndustryDocument HeaderExchangedDocument SpecifiedSupplyChainTradeTransaction "
        "ApplicableSupplyChainTrade SpecifiedTradeSettlementMonetarySummation",
        2: "CrossIndustryInvoice ExchangedDocument SupplyChainTradeTransaction "
        "ApplicableHeaderTrade SpecifiedTradeSettlementHeaderMonetarySummation",
    }[version].split()
    lines = "".join(
        nested(
            "IncludedSupplyChainTradeLineItem",
            nested("SpecifiedTradeProduct/Name", name)
            + nested("Agreement/NetPriceProductTradePrice/ChargeAmount", price)
            + nested("Delivery/BilledQuantity", count)
            + nested("Settlement/Summation/LineTotalAmount", amount),
        )
        for name, count, price, amount in items
    )
    parties = nested("SellerTradeParty/Name", "Harbour Supplies Ltd")
    parties += nested("BuyerTradeParty/Name", "Linden Studio Ltd")
    amounts = nested("TaxBasisTotalAmount", "200") + nested("GrandTotalAmount", total)
    amounts += nested('TaxTotalAmount currencyID="EUR"', "46.60")
    amounts += nested('TaxTotalAmount currencyID="GBP"', "40.00")
    settlement = nested("InvoiceCurrencyCode", "GBP") + nested(sums, amounts)
    for day in ("20240520", "20240613"):
        settlement += nested("SpecifiedTradePaymentTerms/DueDateDateTime/DateTimeString", day)
    about = nested("ID", "000451") + nested("TypeCode", code)
    about += nested("IssueDateTime/DateTimeString", date)
    trades = nested(f"{trade}Agreement", parties) + nested(f"{trade}Settlement", settlement)
    return nested(f'{root} xmlns="urn:cii"', nested(head, about) + nested(body, lines + trades))


def ubl():
    lines = "".join(
        nested(
            "InvoiceLine",
            nested("InvoicedQuantity", count)
            + nested("LineExtensionAmount", amount)
            + nested("Item/Name", name)
            + nested("Price/PriceAmount", price),
        )
        for name, count, price, amount in ITEMS
    )
    sums = nested("TaxExclusiveAmount", "200.00") + nested("TaxInclusiveAmount", "240.00")
    parts = {
        "ID": "000451",
        "IssueDate": "2024-05-14",
        "DueDate": "2024-06-13",
        "DocumentCurrencyCode": "GBP",
        "AccountingSupplierParty/Party/PartyName/Name": "Harbour Supplies Ltd",
        "AccountingCustomerParty/Party/PartyLegalEntity/RegistrationName": "Linden Studio Ltd",
        "TaxTotal/TaxAmount": "40.00",
        "LegalMonetaryTotal": sums,
    }
    body = "".join(nested(*part) for part in parts.items()) + lines
    return (
        f'<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2">{body}</Invoice>'
    )
