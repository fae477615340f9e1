"""The second set's invoices, receipt, form, prose and notice. Held out: do not tune on them."""

from datetime import date

from labels import absent, column, day, highest, number, printed, yesno
from reportlab.lib.pagesizes import LETTER
from sheet import decimal_comma, sheet


def invoice(path):
    vendor, buyer = "Marlpit & Yew Landscapes Ltd", "Osierholt Care Home"
    reference, account = "MY/7742", "OSI-018"
    issued, finished = date(2024, 9, 16), date(2024, 9, 11)
    items = [
        ("Hedge trimming", 14, 32.0),
        ("Turf laying", 22, 38.0),
        ("Pond clearance", 5, 45.0),
        ("Tree survey", 3, 72.0),
    ]
    hours, rates = column(items, 1), column(items, 2)
    amounts = {name: hours[name] * rates[name] for name in hours}
    net, paid = sum(amounts.values()), 600.0
    tax = net * 0.2
    balance = net + tax - paid
    with sheet(path, "STIXGeneral", size=12) as s:
        s.line(vendor, size=19, bold=True, centred=True)
        s.line("The Old Nursery, Stoke Arrel  ·  VAT Reg. 000 4417 62", centred=True)
        s.rule()
        s.skip()
        s.line("Tax invoice", size=15, bold=True)
        s.line(f"To: {buyer}, 3 Withy Close, Stoke Arrel")
        head = ("Invoice ref", "Account ref", "Issued", "Work completed")
        values = (reference, account, f"{issued:%d %b %Y}", f"{finished:%d %b %Y}")
        s.table([head, values], [120, 120, 125, 130], "llll", "grid")
        rows = [(n, h, f"{r:.2f}", f"{amounts[n]:.2f}") for n, h, r in items]
        head = ("Service", "Hours", "Rate (£)", "Net (£)")
        s.table([head, *rows], [240, 75, 90, 90], "lrrr", "grid")
        sums = {
            "Net total": net,
            "VAT at 20%": tax,
            "Invoice total": net + tax,
            "Less deposit received": paid,
            "Balance to pay": balance,
        }
        s.table([(k, f"£{v:,.2f}") for k, v in sums.items()], [150, 90], "rr", bold=(-1,))
    return [
        printed("Name of the supplier?", vendor, also=[vendor.removesuffix(" Ltd")]),
        printed("Who is the invoice addressed to?", buyer),
        day("When was this issued?", issued),
        number("invoice total", net + tax),
        number("What's the hourly rate for pond clearance?", rates["Pond clearance"]),
        number("How many hours were billed overall?", sum(hours.values())),
        printed("Which service cost the most in all?", highest(amounts)),
        number("Amount of VAT charged", tax),
        absent("Which sort code should I pay to?"),
        absent("What was charged for fence repair?"),
        absent("On which date does payment fall due?", "near-key"),
        printed("I need the invoice's reference number", reference, "near-key"),
        number("How much is still owed?", balance, "near-key"),
        number(
            "What does the tree survey come to with VAT added?",
            amounts["Tree survey"] * 1.2,
            "qualifier",
        ),
        number("增值税是多少英镑？", tax, "language"),  # noqa: RUF001
    ]


def french_invoice(path):
    vendor, buyer, reference = "Torréfaction Belorgue", "Hôtel des Trois Sarcelles", "F24-1158"
    issued, due = date(2024, 10, 14), date(2024, 11, 13)
    items = [("Café en grains", 36, 21.5), ("Thé vert", 8, 17.25), ("Chocolat en poudre", 10, 12.8)]
    net = sum(count * price for _, count, price in items)
    tax = net * 0.055

    def euros(amount):
        return decimal_comma(amount).replace(".", " ") + " €"

    with sheet(path, "Times-Roman", size=11) as s:
        s.line(f"FACTURE N° {reference}", size=18, bold=True)
        s.line(f"Date d'émission : {issued:%d/%m/%Y}")
        s.line(f"Date d'échéance : {due:%d/%m/%Y}")
        parties = [
            ("Émetteur", "Client"),
            (vendor, buyer),
            ("27 quai des Vanniers", "4 place du Bief"),
            ("Saint-Orvel", "Montarlac"),
        ]
        s.table(parties, [290, 205], "ll")
        rows = [(c, n, euros(p), euros(c * p)) for n, c, p in items]
        head = ("Qté", "Désignation", "P.U. HT", "Montant HT")
        s.table([head, *rows], [50, 255, 95, 95], "llrr", "stripes")
        sums = [("Total HT", "TVA 5,5 %", "Total TTC"), [euros(v) for v in (net, tax, net + tax)]]
        s.table(sums, [95, 95, 95], "rrr", "grid")
        s.skip()
        s.line("Règlement par virement bancaire.")
    return [
        number("Total TTC ?", net + tax),
        printed("Qui est le client ?", buyer),
        number("Montant HT for Thé vert", items[1][1] * items[1][2]),
        absent("Quel est le numéro SIRET ?"),
        absent("How much was charged for sugar?"),
        day("By when must this be paid?", due, "language"),
        number("What's the amount before VAT?", net, "language"),
        printed("Which number does this invoice carry?", reference, "language"),
        number("Quel est le prix unitaire du café ?", items[0][2], "language"),
        day("Wanneer is de factuur uitgereikt?", issued, "language"),
    ]


def receipt(path):
    cafe, server, table, visited = "The Copper Wagtail", "Odalys", 12, date(2025, 2, 22)
    items = [
        (1, "Lentil pie", 9.8),
        (1, "Flat white", 3.6),
        (1, "Flat white", 3.6),
        (2, "Almond bun", 5.9),
        (1, "Fish stew", 13.4),
        (3, "Lemonade", 8.7),
    ]
    amounts, net = {name: amount for _, name, amount in items}, sum(row[2] for row in items)
    coffees = [row for row in items if row[1] == "Flat white"]
    service = net / 10
    with sheet(path, "Courier", size=12, page=(280, 380), margin=20) as s:
        s.line(cafe, size=16, bold=True, centred=True)
        s.line("Cafe and Kitchen", centred=True)
        s.skip(6)
        s.line(f"Table: {table}", f"Server: {server}")
        s.line(f"{visited:%d %b %Y}", "13:08")
        s.rule()
        for count, name, amount in items:
            s.line(f"{count} x {name}", f"{amount:.2f}")
        s.rule()
        s.line("Food and drink", f"{net:.2f}")
        s.line("Service 10%", f"{service:.2f}")
        s.line("To pay", f"£{net + service:.2f}", size=14, bold=True)
        s.skip(6)
        s.line("Paid by card ****6203")
    return [
        number("What did the bill come to?", net + service),
        printed("name of the cafe", cafe),
        printed("Who served us?", server),
        number("Which table were we at?", table),
        day("What day was this meal? Give the date.", visited),
        number("how much was teh fish stew", amounts["Fish stew"]),
        absent("What's the wifi password?"),
        absent("What did the cheesecake cost?"),
        number("How many flat whites did we have?", len(coffees), "equal-rows"),
        number("Add up what the flat whites cost.", sum(row[2] for row in coffees), "equal-rows"),
        number(
            "How many drinks were ordered, coffees and lemonades together?",
            len(coffees) + items[-1][0],
            "equal-rows",
        ),
        number("What does a single lemonade cost?", amounts["Lemonade"] / items[-1][0], "derived"),
        number("What was the bill without the service charge?", net, "negation"),
    ]


def form(path):
    arrival, departure, weight = date(2025, 7, 18), date(2025, 7, 29), 7.5
    fields = {
        "Pet's name": "Pickwick",
        "Breed": "Border terrier",
        "Owner": "Tovian Aldermoss",
        "Owner's phone": "(415) 555-0176",
        "Vet": "Larchgate Animal Clinic",
        "Vet's phone": "",
        "Arrival": f"{arrival:%b %d, %Y}",
        "Departure": f"{departure:%b %d, %Y}",
        "Weight": f"{weight} kg",
        "Microchip number": "",
    }
    extras = {"Grooming": False, "Daily walk": True, "Training": False}
    vaccinated = {"Yes": True, "No": False}
    with sheet(path, "DejaVuSerif", size=11, page=(480, 400), margin=26) as s:
        s.line("SNUGBARROW KENNELS", "Boarding card", size=13, bold=True)
        s.skip(4)
        for i, (key, value) in enumerate(fields.items()):
            x = s.left + 218 * (i % 2)
            if x == s.left:
                s.skip(46)
            s.canvas.rect(x, s.y - 2, 210, 39)
            s.skip(-25)
            s.put(key, x + 6, size=8, bold=True)
            s.skip(18)
            s.put(value, x + 6)
            s.skip(7)
        for key, options in {"Vaccinated?": vaccinated, "Extras": extras}.items():
            s.skip(18)
            s.line(key, bold=True)
            for i, (option, checked) in enumerate(options.items()):
                s.check_box(option, 135 + 108 * i, checked, cross=False)
    return [
        printed("What's the pet called?", fields["Pet's name"]),
        printed("breed?", fields["Breed"]),
        printed("Who owns the animal?", fields["Owner"]),
        printed("On what number can I ring the owner?", fields["Owner's phone"]),
        day("Arrival date", arrival),
        printed("Which vet do they use?", fields["Vet"]),
        absent("How old is the dog?"),
        absent("What is the nightly price?"),
        absent("Give the vet's phone number.", "blank"),
        absent("microchip no.", "blank"),
        printed("Which extra is ticked?", highest(extras), "checkbox"),
        yesno("Has grooming been requested?", extras["Grooming"], "checkbox"),
        number("Weight of the dog in grams?", round(weight * 1000), "unit"),
        number("How many nights will the pet stay?", (departure - arrival).days, "derived"),
    ]


def minutes(path):
    chair, treasurer, venue = "Perpetua Halloran-Vey", "Joss Underhay", "Saltings Hall"
    present, raised, reserves, target = 38, 6_450, 21_900, 9_000
    held, following = date(2025, 3, 12), date(2025, 6, 25)
    with sheet(path, "DejaVuSans", page=LETTER, margin=72) as s:
        s.line("Minutes of the Eddercombe Choral Society", size=14, bold=True)
        s.paragraph(
            f"The meeting was held at {venue} on {held:%B %d, %Y}, with {present} members present. "
            f"{chair} chaired it."
        )
        sections = {
            "1. Finance": f"The treasurer, {treasurer}, reported that the winter concert raised "
            f"${raised:,} and that reserves stand at ${reserves:,}. The application for a county "
            "grant of $4,000 was unsuccessful. Subscriptions will not go up this year.",
            "2. Plans": f"The autumn gala is projected to raise ${target:,}. Membership may reach "
            "120 by 2027. A motion to buy a new piano was defeated, and neither the tour nor the "
            "recording has been booked.",
            "3. Next meeting": f"The society meets again on {following:%B %d, %Y}.",
        }
        for heading, text in sections.items():
            s.skip()
            s.line(heading, bold=True)
            s.paragraph(text)
    return [
        printed("Where did the meeting take place?", venue),
        number("How many members attended?", present),
        printed("Who's the treasurer?", treasurer),
        number("How much money did the winter concert bring in?", raised),
        day("date of next meeting", following),
        number("How large are the reserves?", reserves),
        printed("Who chaired the meeting?", chair),
        absent("At what time did the meeting end?"),
        absent("How much is a subscription?"),
        absent("Who is the assistant treasurer?", "near-key"),
        absent("How much did the autumn gala actually raise?", "forecast"),
        number("How much is the gala expected to make?", target, "forecast"),
        yesno("Did the society get the county grant?", False, "negation"),
        yesno("Has the tour been booked?", False, "negation"),
    ]


def booking(path):
    guest, reference, room = "Nerys Quennell", "BK-66120", "Garden suite"
    hidden, shown = date(2025, 5, 9), date(2025, 5, 16)
    price, old_price, deposit = 900, 1150, 250
    with sheet(path, "DejaVuSerif", size=11, page=(460, 320), margin=40) as s:
        s.line("Lanternfield Guest House", size=15, bold=True, centred=True)
        s.line("Booking confirmation", centred=True)
        s.rule()
        lines = [
            ("Booking reference", reference, None),
            ("Guest", guest, None),
            ("Room", room, None),
            ("Check-in", f"{shown.day} {shown:%B %Y}", f"{hidden.day} {hidden:%B %Y}"),
            ("Price of stay", f"€{price}", f"€{old_price}"),
            ("Deposit", f"€{deposit}", None),
            ("Door code", "", "4817"),
        ]
        for key, value, covered in lines:
            s.skip(6)
            s.line(f"{key}:")
            if covered:
                s.covered(covered, 190)
            s.put(value, 190)
    return [
        printed("Whose name is the booking in?", guest),
        printed("Which room is booked?", room),
        printed("booking ref", reference),
        absent("What time is breakfast?"),
        absent("How much does parking cost?"),
        number("How big is the deposit?", deposit, "whole-amount"),
        yesno(f"Is the deposit ${deposit}?", False, "unit"),
        number("How much does the stay cost?", price, "covered"),
        day("When do I check in?", shown, "covered"),
        absent("What door code is visible on the page?", "covered"),
    ]


FILES = {
    "garden-invoice.pdf": invoice,
    "french-invoice.pdf": french_invoice,
    "cafe-receipt.png": receipt,
    "kennel-form.png": form,
    "choir-minutes.pdf": minutes,
    "booking.pdf": booking,
}
