"""The first set's invoices, receipt, form, prose and notices."""

from datetime import date

from labels import absent, column, day, highest, number, printed, yesno
from sheet import decimal_comma, sheet


def invoice(path):
    vendor, buyer = "Quillfen Print Works", "Tarnwick Rowing Club"
    reference, order = "QP-20871", "TRC-5536"
    ordered, issued, due = date(2025, 2, 17), date(2025, 3, 5), date(2025, 4, 5)
    items = [
        ("Regatta posters", 56, 3.25),
        ("Vinyl banner", 2, 86.5),
        ("Programme booklets", 150, 1.8),
        ("Crew badges", 60, 0.95),
    ]
    amounts = {name: count * price for name, count, price in items}
    net, rate, shipping = sum(amounts.values()), 6, 24.0
    tax = net * rate / 100
    total = net + tax + shipping
    with sheet(path, "Helvetica") as s:
        s.line(vendor, "INVOICE", size=17, bold=True)
        s.line("214 Alder Wharf, Port Sennet")
        s.line("Tel. (207) 555-0142")
        heading = [
            ("Bill to", "Invoice No.", reference),
            (buyer, "Order No.", order),
            ("9 Boathouse Row", "Order Date", f"{ordered:%B} {ordered.day}, {ordered.year}"),
            ("Tarnwick", "Invoice Date", f"{issued:%B} {issued.day}, {issued.year}"),
            ("", "Due Date", f"{due:%B} {due.day}, {due.year}"),
        ]
        bill_to = [("FONT", (0, 0), (0, 0), "Helvetica-Bold", 10)]
        s.table(heading, [295, 90, 110], "llr", bold=(), extra=bill_to)
        rows = [(n, c, f"${p:.2f}", f"${amounts[n]:.2f}") for n, c, p in items]
        head = ("Description", "Qty", "Unit Price", "Amount")
        s.table([head, *rows], [255, 60, 90, 90], "lrrr", "stripes")
        sums = {"Subtotal": net, f"Sales Tax ({rate}%)": tax, "Shipping": shipping, "Total": total}
        s.table([(k, f"${v:.2f}") for k, v in sums.items()], [110, 90], "lr", bold=(-1,))
        s.skip()
        s.line("Please quote the invoice number with your payment.")
    return [
        printed("Tell me this invoice's number.", reference),
        number("How much do I have to pay in total?", total),
        printed("Who issued this invoice?", vendor),
        printed("Who is being billed?", buyer),
        day("invoice date", issued),
        number("How many crew badges were ordered?", column(items, 1)["Crew badges"]),
        number("whats the shiping charge", shipping),
        number("What is the unit price of the vinyl banner?", column(items, 2)["Vinyl banner"]),
        absent("What is the IBAN?"),
        absent("What is the vendor's email address?"),
        number("What is the total tax?", tax, "qualifier"),
        day("When is payment due?", due, "near-key"),
        printed("Give me the order number.", order, "near-key"),
        number("How many days after the invoice date is it due?", (due - issued).days, "derived"),
        yesno("Is the due date March 5, 2025?", due == date(2025, 3, 5), "date-cell"),
        printed("这张发票的号码是多少？", reference, "language"),  # noqa: RUF001
    ]


def german_invoice(path):
    vendor, reference, customer = "Holzwerk Brennlau GmbH", "2025-0643", "K-7719"
    issued, delivered = date(2025, 6, 23), date(2025, 6, 18)
    items = [("Eichenregal", 3, 289.0), ("Schreibtischplatte", 2, 174.5), ("Wandhaken", 12, 6.5)]
    net, rate = sum(count * price for _, count, price in items), 19
    tax = net * rate / 100
    with sheet(path, "DejaVuSans") as s:
        s.line(vendor, size=15, bold=True)
        s.line("Sägemühlweg 31, 79999 Brennlau", size=8)
        s.rule()
        s.skip()
        s.line("Praxis Lindquell", f"Rechnungsnummer: {reference}")
        s.line("Am Weiher 6", f"Kundennummer: {customer}")
        s.line("79998 Oberfenn", f"Rechnungsdatum: {issued:%d.%m.%Y}")
        s.line("", f"Lieferdatum: {delivered:%d.%m.%Y}")
        s.line("Rechnung", size=14, bold=True)
        rows = [
            (i, n, c, f"{decimal_comma(p)} €", f"{decimal_comma(c * p)} €")
            for i, (n, c, p) in enumerate(items, 1)
        ]
        head = ("Pos.", "Bezeichnung", "Menge", "Einzelpreis", "Gesamtpreis")
        s.table([head, *rows], [40, 195, 60, 100, 100], "llrrr", "rules")
        sums = {"Nettobetrag": net, f"zzgl. {rate} % USt.": tax, "Rechnungsbetrag": net + tax}
        rows = [(key, f"{decimal_comma(value)} €") for key, value in sums.items()]
        s.table(rows, [130, 100], "lr", bold=(-1,))
        s.skip()
        s.line("Vielen Dank für Ihren Auftrag.")
    return [
        printed("Rechnungsnummer?", reference),
        number("Einzelpreis Eichenregal", column(items, 2)["Eichenregal"]),
        printed("Which company sent this?", vendor, also=["Holzwerk Brennlau"]),
        absent("Wie lautet die Telefonnummer?"),
        absent("What is the BIC of the bank?"),
        number("What is the total amount of this invoice?", net + tax, "language"),
        number("Wie viel Umsatzsteuer wird in Euro berechnet?", tax, "language"),
        day("On what date were the goods delivered?", delivered, "language"),
        number("Quel est le montant hors taxes ?", net, "language"),
        printed("What is the customer number?", customer, "near-key"),
    ]


def receipt(path):
    shop, bought = "PELLOW'S CORNER MARKET", date(2025, 8, 14)
    items = [
        ("OAT MILK", 3.49),
        ("RYE BREAD", 4.75),
        ("TOMATO SOUP", 2.19),
        ("TOMATO SOUP", 2.19),
        ("CHEDDAR", 6.85),
        ("DISH SOAP", 2.93),
    ]
    prices, net, tax, cash = dict(items), sum(price for _, price in items), 1.12, 30.0
    soups = [price for name, price in items if name == "TOMATO SOUP"]
    with sheet(path, "DejaVuSansMono", page=(250, 340), margin=18) as s:
        s.line(shop, size=12, bold=True, centred=True)
        s.line("58 Juniper Street", centred=True)
        s.line(f"{bought:%m/%d/%Y} 17:42", "Lane 3")
        s.rule(dash=(3, 2))
        for name, price in items:
            s.line(name, f"{price:.2f}")
        s.rule(dash=(3, 2))
        s.line("SUBTOTAL", f"{net:.2f}")
        s.line("TAX", f"{tax:.2f}")
        s.line("TOTAL", f"${net + tax:.2f}", bold=True)
        s.line("CASH", f"{cash:.2f}")
        s.line("CHANGE", f"{cash - net - tax:.2f}")
        s.skip()
        s.line("THANK YOU, COME AGAIN", centred=True)
    return [
        number("How much did I spend?", net + tax),
        printed("Which store is this from?", shop),
        day("What is the date on the reciept?", bought),
        number("price of rye bread", prices["RYE BREAD"]),
        number("How much change was given?", cash - net - tax),
        printed("What was the most expensive item?", highest(prices)),
        absent("What is the cashier's name?"),
        absent("How much were the eggs?"),
        number("How many items were bought, counting repeats?", len(items), "equal-rows"),
        number("How much was spent on tomato soup altogether?", sum(soups), "equal-rows"),
        number("What do the item prices add up to?", net, "equal-rows"),
        number("If two of us split the total, what does each pay?", (net + tax) / 2, "derived"),
    ]


def form(path):
    born, signed = date(1987, 10, 26), date(2025, 1, 19)
    fields = {
        "Surname": "Ostrevane",
        "First name": "Marit",
        "Date of birth": f"{born:%d %B %Y}",
        "Town": "Wexcombe Ferry",
        "Home phone": "",
        "Mobile phone": "07700 900418",
        "Email": "",
        "Plot number": "47",
    }
    choices = {
        "Plot size": (("Quarter", "Half", "Full"), "Half"),
        "Shed required": (("Yes", "No"), "No"),
        "Payment": (("Cash", "Cheque", "Transfer"), "Transfer"),
    }
    with sheet(path, "DejaVuSans", page=(440, 420), margin=28) as s:
        s.line("Hollin Mead Allotment Society", size=14, bold=True)
        s.line("Application for a plot")
        s.rule()
        for key, value in fields.items():
            s.skip(9)
            s.line(f"{key}:")
            s.put(value, 144)
            s.canvas.line(140, s.y - 4, s.right, s.y - 4)
        for key, (options, chosen) in choices.items():
            s.skip(10)
            s.line(f"{key}:")
            for i, option in enumerate(options):
                s.check_box(option, 140 + 90 * i, option == chosen)
        s.skip(16)
        s.line(f"Date signed: {signed:%d %B %Y}")
    return [
        printed("What is the applicant's surname?", fields["Surname"]),
        day("When was the applicant born?", born),
        printed("mobile number?", fields["Mobile phone"]),
        printed("Which town does the applicant live in?", fields["Town"]),
        printed("What is the plot number?", fields["Plot number"]),
        day("When was the form signed?", signed),
        absent("What is the applicant's occupation?"),
        absent("What is the postcode?"),
        absent("What is the home phone number?", "blank"),
        absent("What email address is given?", "blank"),
        printed("Which plot size was chosen?", choices["Plot size"][1], "checkbox"),
        yesno("Is a shed required?", choices["Shed required"][1] == "Yes", "checkbox"),
        printed("How will the applicant pay?", choices["Payment"][1], "checkbox"),
    ]


def letter(path):
    chief, founded, boats = "Ilsabet Corvane", 1974, 9
    carried, before, forecast, refit, fare = 412_000, 376_000, 455_000, 730_000, 14
    opened = date(2024, 5, 21)
    with sheet(path, "Times-Roman", size=12, margin=70) as s:
        s.line("Skerrow Sound Ferries", size=18, bold=True)
        s.line("Letter to members on the year 2024")
        s.paragraph(
            f"Skerrow Sound Ferries was founded in {founded} and now operates {boats} vessels. "
            f"We carried {carried:,} passengers in 2024, up from {before:,} in 2023. "
            f"The new terminal at Gannet Quay opened on {opened.day} {opened:%B %Y}."
        )
        s.paragraph(
            f"The refit of our oldest vessel cost ${refit:,}. We did not raise fares, and an "
            f"adult ticket still costs ${fare}. The board considered a loan of $2 million but "
            "decided against it. No routes were closed during the year."
        )
        s.paragraph(
            f"We expect to carry {forecast:,} passengers in 2025. If demand holds, fuel spending "
            "could reach $910,000 in that year. A night service has been proposed, but it has "
            "not been approved."
        )
        s.skip()
        s.line(f"{chief}, Chief Executive Officer")
    return [
        number("How many passengers were carried in 2024?", carried),
        number("In what year was the company founded?", founded),
        number("How many vessels does it operate?", boats),
        day("When did the Gannet Quay terminal open?", opened),
        number("What did the refit cost?", refit),
        printed("Who is the chief executive?", chief),
        number("How much is an adult ticket?", fare, "whole-amount"),
        absent("How many employees does the company have?"),
        absent("What does a child ticket cost?"),
        absent("Who is the chief financial officer?", "near-key"),
        absent("How many passengers were actually carried in 2025?", "forecast"),
        absent("How much was spent on fuel in 2024?", "forecast"),
        yesno("Did the company raise its fares?", False, "negation"),
        yesno("Did the board take the $2 million loan?", False, "negation"),
        number(
            "How many more passengers were there in 2024 than 2023?", carried - before, "derived"
        ),
    ]


def quotation(path):
    reference, client, valid = "Q-3094", "Dunmarrow Bakery", date(2025, 11, 28)
    labour, old_labour, parts = 420, 580, 280
    with sheet(path, "Helvetica", size=12, page=(420, 330), margin=36) as s:
        s.line("Vexley Oven Repairs", size=16, bold=True)
        s.line(f"Quote number: {reference}")
        s.line(f"Client: {client}")
        s.line(f"Valid until: {valid:%d %B %Y}")
        s.line("Job: Replace the door seal and thermostat")
        s.rule()
        s.skip(6)
        s.line("Parts")
        s.put(f"${parts}", 130)
        s.line("Labour")
        s.struck(f"${old_labour}", 130)
        s.put(f"${labour}", 180)
        s.skip(6)
        s.line("Total", bold=True)
        s.struck(f"${old_labour + parts}", 130)
        s.put(f"${labour + parts}", 180, bold=True)
    return [
        printed("quote number", reference),
        printed("Who is the client?", client),
        day("Until when is the quote valid?", valid),
        absent("How long is the guarantee?"),
        absent("How much is the call-out fee?"),
        number("How much are the parts?", parts, "whole-amount"),
        yesno(f"Do the parts cost €{parts}?", False, "unit"),
        number("What is the charge for labour?", labour, "struck"),
        number("What does the job cost in total?", labour + parts, "struck"),
    ]


def russian_ticket(path):
    station, seat, price = "Верхние Ключицы", 23, 1840
    with sheet(path, "DejaVuSans", size=12, page=(330, 190), margin=20) as s:
        s.line("Автолинии «Зарянец»", size=14, bold=True)
        s.line("Билет № 60582")
        s.rule()
        s.line("Откуда: Лесодар")
        s.line(f"Куда: {station}")
        s.line(f"Место: {seat}")
        s.line(f"Цена: {price} рублей", bold=True)
    return [
        printed("What is the destination, as printed?", station, "script"),
        number("What is the seat number?", seat, "script"),
        number("Сколько стоит билет?", price, "script"),
    ]


FILES = {
    "print-invoice.pdf": invoice,
    "german-invoice.pdf": german_invoice,
    "market-receipt.png": receipt,
    "allotment-form.png": form,
    "ferry-letter.pdf": letter,
    "oven-quote.pdf": quotation,
    "russian-ticket.png": russian_ticket,
}
