"""Small invoices, receipts and statements, as rows of cells."""

from fakes import page

from moce.evidence.page import Page

WORDS = {
    "en": (
        "Invoice|Invoice number|Invoice date|Due date|Order number|Bill to|"
        "Description|Qty|Price|Amount|Subtotal|VAT 19%|Total"
    ),
    "de": (
        "Rechnung|Rechnungsnummer|Rechnungsdatum|Fällig am|Bestellnummer|Kunde|"
        "Bezeichnung|Menge|Preis|Betrag|Nettobetrag|MwSt. 19%|Gesamtbetrag"
    ),
    "fr": (
        "Facture|N° de facture|Date de facture|Échéance|N° de commande|Client|"
        "Désignation|Qté|Prix|Montant|Total HT|TVA 19%|Total TTC"
    ),
    "es": (
        "Factura|Nº de factura|Fecha|Vencimiento|Nº de pedido|Cliente|"
        "Concepto|Cantidad|Precio|Importe|Base imponible|IVA 19%|Total factura"
    ),
    "it": (
        "Fattura|Numero fattura|Data fattura|Scadenza|Numero ordine|Cliente|"
        "Descrizione|Quantità|Prezzo|Importo|Imponibile|IVA 19%|Totale"
    ),
    "nl": (
        "Factuur|Factuurnummer|Factuurdatum|Vervaldatum|Ordernummer|Klant|"
        "Omschrijving|Aantal|Prijs|Bedrag|Totaal excl. btw|Btw 19%|Totaal"
    ),
}


def invoice(
    language="en", total="1,285.20", dates=("04/03/2024", "18/03/2024"), sign="€", minus=""
):
    title, number, date, due, order, buyer, *heads, net, tax, gross = WORDS[language].split("|")
    marks = str.maketrans(",.", ",." if language == "en" else ".,")

    def money(text):
        return minus + text.translate(marks)

    return [
        ("Nordlicht Tools Ltd", "", title),
        "12 Harbour Road",
        "40210 Linden",
        "",
        (f"{buyer}:", "", f"{order}:", "PO-7731"),
        ("Kestrel Bakery BV", "", f"{number}:", "R-2024-118"),
        ("7 Mill Lane", "", f"{date}:", dates[0]),
        ("1012 Alder", "", *((f"{due}:", dates[1]) if dates[1] else ())),
        "",
        tuple(heads),
        ("Oak shelf", minus + "4", "250.00".translate(marks), money("1,000.00")),
        ("Brass hinge", minus + "16", "5.00".translate(marks), money("80.00")),
        "",
        ("", "", net, money("1,080.00")),
        ("", "", tax, money("205.20")),
        ("", "", gross, f"{money(total)} {sign}"),
    ]


RECEIPT = [
    "CORNER MARKET",
    "81 Pine Street",
    "Salem, OR 97301",
    "Tel: (503) 555-0144",
    "03/04/2024 14:32",
    "",
    ("Green tea", "3.50"),
    ("Rye bread", "4.25"),
    ("Olive oil", "12.25"),
    "",
    ("Subtotal", "20.00"),
    ("Tax", "1.60"),
    ("Total", "$21.60"),
    ("Cash", "50.00"),
    ("Change", "28.40"),
    "",
    "Thank you",
]
STATEMENT = [
    ("Harbour Bank", "", "", "Account statement"),
    "Account holder: Ada Moss",
    "Period: 01/05/2024 - 31/05/2024",
    "",
    ("Date", "Description", "Debit", "Credit", "Balance"),
    ("", "Opening balance", "", "", "£500.00"),
    ("02/05", "Salary", "", "1,200.00", "1,700.00"),
    ("06/05", "Rent", "800.00", "", "900.00"),
    ("17/05", "Corner Market", "42.10", "", "857.90"),
    ("28/05", "Water Works", "30.00", "", "827.90"),
    ("", "Closing balance", "", "", "£827.90"),
]


def pages(*contents):
    return [Page(at, (1500, 900), page(*rows).items) for at, rows in enumerate(contents, 1)]
