"""The first set's tables and charts."""

from statistics import mean

from labels import absent, column, highest, lowest, number, printed, scaled, tie, without, yesno
from sheet import bracketed, chart, sheet


def cash_flow(path):
    rows = [
        ("Receipts from customers", 27_640, 23_150),
        ("Payments to suppliers", -11_830, -10_470),
        ("Payments to employees", -8_215, -7_690),
        ("Interest received", 345, 410),
        ("Income tax paid", -1_560, -1_125),
    ]
    new, old = column(rows, 1), column(rows, 2)
    net_new, net_old = sum(new.values()), sum(old.values())
    receipts, interest, tax = "Receipts from customers", "Interest received", "Income tax paid"
    with sheet(path, "Times-Roman", size=11) as s:
        s.line("Brantock Ceramics Inc.", size=15, bold=True, centred=True)
        s.line("Cash Flows from Operating Activities", centred=True)
        s.line("(in thousands of dollars)", centred=True)
        rows = [*rows, ("Net cash from operations", net_new, net_old)]
        body = [(name, bracketed(a), bracketed(b)) for name, a, b in rows]
        above = [("LINEABOVE", (1, -1), (-1, -1), 0.5, "black")]
        head = ("Year ended June 30", 2025, 2024)
        s.table([head, *body], [315, 90, 90], "lrr", "rules", (0, -1), above)
    rise = new[receipts] - old[receipts]
    return [
        scaled("What were receipts from customers in 2025?", new[receipts], 1000),
        scaled("interest received 2024", old[interest], 1000),
        scaled("How much net cash came from operations in 2024?", net_old, 1000),
        number(
            "In which year was more interest received?",
            highest({2025: new[interest], 2024: old[interest]}),
        ),
        scaled("Net cash from operations for both years combined?", net_new + net_old, 1000),
        yesno("Did net cash from operations grow in 2025?", net_new > net_old),
        absent("What were the dividends paid in 2025?"),
        absent("What were receipts from customers in 2023?"),
        number("What was net cash from operations in 2025, in millions?", net_new / 1000, "scale"),
        yesno("Was more than $1 million of income tax paid in 2024?", -old[tax] > 1000, "scale"),
        scaled(
            "What was the change in receipts from customers from 2024 to 2025?",
            rise,
            1000,
            "derived",
        ),
        number(
            "By what percentage did customer receipts grow?", 100 * rise / old[receipts], "derived"
        ),
        absent("What were receipts from overseas customers in 2025?", "qualifier"),
    ]


def fleet(path):
    rows = [
        ("Bramble", "Van", "Harbour", 2009, "7 April", 142_300),
        ("Comet", "Truck", "Airfield", 1998, "19 June", 388_150),
        ("Dipper", "Van", "Airfield", 2017, "7 March", 96_720),
        ("Ember", "Minibus", "Harbour", 2003, "25 May", 251_480),
        ("Fable", "Truck", "Quarry", 2021, "12 August", 58_940),
        ("Gusto", "Van", "Quarry", 1999, "30 April", 274_600),
        ("Heron", "Truck", "Harbour", 2014, "3 July", 203_870),
    ]
    kind, depot, built, service, miles = (column(rows, i) for i in range(1, 6))
    vans = {name: value for name, value in miles.items() if kind[name] == "Van"}
    harbour = [value for name, value in miles.items() if depot[name] == "Harbour"]
    with sheet(path, "Helvetica") as s:
        s.line("Orrowby Haulage: vehicle register", size=14, bold=True)
        body = [(n, k, d, f"'{b % 100:02}", when, f"{m:,}") for n, k, d, b, when, m in rows]
        head = ("Vehicle", "Type", "Depot", "Built", "Next service", "Mileage")
        s.table([head, *body], [90, 80, 85, 60, 100, 80], "lllllr", "grid")
    return [
        printed("Which depot is Fable based at?", depot["Fable"]),
        number("What is the mileage of Heron?", miles["Heron"]),
        printed("What type of vehicle is Ember?", kind["Ember"]),
        printed("Which vehicle has the highest mileage?", highest(miles)),
        number("How many vehicles are listed?", len(rows)),
        number("how many trucks", list(kind.values()).count("Truck")),
        number("What is the mileage of all vehicles together?", sum(miles.values())),
        absent("Who drives Comet?"),
        absent("What is the mileage of Kestrel?"),
        printed("Which van has the highest mileage?", highest(vans), "qualifier"),
        number("What is the total mileage at the Harbour depot?", sum(harbour), "qualifier"),
        number("How many vehicles are not vans?", len(rows) - len(vans), "negation"),
        printed("When is Bramble's next service?", service["Bramble"], "date-cell", ["April 7"]),
        printed("Which vehicle is due for service on 7 March?", rows[2][0], "date-cell"),
        printed("Which vehicle is the oldest?", lowest(built), "two-digit-year"),
        printed("Which vehicle was built most recently?", highest(built), "two-digit-year"),
    ]


def recycling(path):
    rows = [
        ("Dominican Republic", 11.4, 13.2, 15.9),
        ("Equatorial Guinea", 6.3, 7.1, 7.7),
        ("Guinea-Bissau", 4.8, 5.6, 6.9),
        ("Ireland", 38.5, 41.7, 46.2),
        ("Slovenia", 44.1, 45.3, 46.2),
        ("South Sudan", 2.6, 3.4, 3.1),
    ]
    early, middle, late = (column(rows, i) for i in (1, 2, 3))
    with sheet(path, "DejaVuSerif") as s:
        s.line("Table 4. Glass recycling rate by country (%)", size=12, bold=True)
        s.table([("Country", 2016, 2019, 2022), *rows], [225, 90, 90, 90], "lrrr", "rules")
        s.skip(4)
        s.line("Source: Fenhallow Institute, sample figures for teaching.", size=8)
    return [
        number("What was the glass recycling rate in Ireland in 2019?", middle["Ireland"]),
        number("Slovenia 2016", early["Slovenia"]),
        printed("Which country had the lowest rate in 2022?", lowest(late)),
        printed("Which contry had the highest rate in 2016?", highest(early)),
        number("How many countries were above 10% in 2019?", sum(v > 10 for v in middle.values())),
        number("What is the 2022 figure for Guinea-Bissau?", late["Guinea-Bissau"]),
        absent("What was the rate in Peru in 2019?"),
        absent("What was Ireland's rate in 2020?"),
        absent("What was the rate in Slovakia in 2022?", "near-name"),
        absent("What was the rate in Dominica in 2016?", "near-name"),
        absent("What was Sudan's rate in 2019?", "near-name"),
        absent("What was the paper recycling rate in Ireland in 2022?", "qualifier"),
        number(
            "By how many percentage points did Ireland gain from 2016 to 2022?",
            late["Ireland"] - early["Ireland"],
            "derived",
        ),
        tie("Where was the rate highest in 2022?", late),
        printed("Which country came third highest in 2019?", highest(middle, 3), "rank"),
    ]


def libraries(path):
    rows = [
        ("Ashcombe Rise", 1_240, 8_315),
        ("Birchlow", 2_075, 14_620),
        ("Cold Hatton Cross", 860, 5_940),
        ("Dovery", 1_530, 11_205),
        ("Elmstow", 3_110, 19_870),
        ("Farrowgate", 945, 6_480),
        ("Gildersea", 1_785, 12_035),
        ("Hexworth", 2_460, 16_750),
        ("Ivel Bridge", 1_120, 7_265),
        ("Kettlemoor", 3_890, 24_410),
        ("Larkhithe", 515, 3_090),
        ("Mossany", 2_230, 21_560),
    ]
    members, loans = column(rows, 1), column(rows, 2)
    with sheet(path, "Helvetica", size=11, page=(420, 310), margin=30) as s:
        s.line("Wendshire Libraries: members and loans, 2024", size=13, bold=True)
        for page, part in enumerate((rows[:8], rows[8:]), 1):
            body = [(name, f"{a:,}", f"{b:,}") for name, a, b in part]
            s.table([("Branch", "Members", "Loans"), *body], [180, 90, 90], "lrr", "stripes")
            s.y = 36
            s.line("", f"Page {page} of 2", size=8)
            s.turn()
    return [
        number("How many members does Dovery have?", members["Dovery"]),
        number("Loans at Birchlow?", loans["Birchlow"]),
        number("How many loans did Larkhithe make?", loans["Larkhithe"]),
        number(
            "How many more members has Elmstow than Hexworth?",
            members["Elmstow"] - members["Hexworth"],
        ),
        yesno("Does Gildersea have more loans than Dovery?", loans["Gildersea"] > loans["Dovery"]),
        number("Members of Birchlow and Dovery together?", members["Birchlow"] + members["Dovery"]),
        absent("How many members does Northolme have?"),
        absent("How many computers are there at Elmstow?"),
        printed("Which branch has the most members?", highest(members), "overleaf"),
        number("How many loans were made across all branches?", sum(loans.values()), "overleaf"),
        number("How many branches are there?", len(rows), "overleaf"),
        printed("Which branch made the second most loans?", highest(loans, 2), "rank"),
    ]


def museum_bars(path):
    visitors = {"Fossils": 64, "Textiles": 27, "Space": 93, "Coins": 18, "Ships": 52, "Clocks": 36}
    total = sum(visitors.values())
    with chart(path, "Gallery visitors at Thornmere Museum, 2024") as axes:
        axes.bar_label(axes.bar(list(visitors), list(visitors.values()), color="#3b76a8"))
        axes.set_ylabel("Visitors (thousands)")
    return [
        printed("Which gallery had the most visitors?", highest(visitors)),
        printed("least visited gallery", lowest(visitors)),
        scaled("What is the value for Ships?", visitors["Ships"], 1000),
        number("How many galleries are shown?", len(visitors)),
        scaled(
            "By how much does Fossils exceed Clocks?",
            visitors["Fossils"] - visitors["Clocks"],
            1000,
        ),
        scaled("What is the sum of all the bars?", total, 1000),
        yesno(
            "Did Textiles get more visitors than Clocks?", visitors["Textiles"] > visitors["Clocks"]
        ),
        absent("How many people visited the Insects gallery?"),
        absent("How many visitors did Space have in 2022?"),
        number(
            "What percentage of all visitors went to Space?",
            100 * visitors["Space"] / total,
            "derived",
        ),
        scaled(
            "What is half of the value for Fossils?", visitors["Fossils"] / 2, 1000, "qualifier"
        ),
        yesno("Did Coins have more than 5,000 visitors?", visitors["Coins"] > 5, "scale"),
        printed(
            "Other than Space, which gallery was busiest?",
            highest(without(visitors, "Space")),
            "negation",
        ),
    ]


def honey_line(path):
    harvest = {2018: 340, 2019: 415, 2020: 290, 2021: 470, 2022: 525, 2023: 290, 2024: 610}
    with chart(path, "Honey harvest at Wrenfold Apiary (kg)") as axes:
        axes.plot(list(harvest), list(harvest.values()), marker="o", color="#b5651d")
        for year, kg in harvest.items():
            offset = (0, -18) if kg == min(harvest.values()) else (-6, 9)
            axes.annotate(kg, (year, kg), offset, textcoords="offset points", ha="center")
        axes.set(xlabel="Year", ylim=(200, 680))
    return [
        number("How much honey was harvested in 2021?", harvest[2021]),
        number("Which year had the biggest harvest?", highest(harvest)),
        number("harvest 2018", harvest[2018]),
        number("What was the harvest of 2021 and 2022 combined?", harvest[2021] + harvest[2022]),
        number(
            "In how many years was the harvest over 400 kg?", sum(v > 400 for v in harvest.values())
        ),
        number("What was the avarage harvest?", mean(harvest.values())),
        yesno("Did the harvest fall from 2019 to 2020?", harvest[2020] < harvest[2019]),
        absent("What was the harvest in 2015?"),
        absent("How many hives were there in 2022?"),
        number("What was the 2019 harvest in grams?", harvest[2019] * 1000, "unit"),
        printed("Which year had the second largest harvest?", str(highest(harvest, 2)), "rank"),
        tie("When was the harvest smallest?", {str(y): kg for y, kg in harvest.items()}, min),
        number("¿Cuánta miel se cosechó en 2022?", harvest[2022], "language"),
    ]


FILES = {
    "cash-flow.pdf": cash_flow,
    "fleet.pdf": fleet,
    "recycling.pdf": recycling,
    "libraries.pdf": libraries,
    "museum-bars.png": museum_bars,
    "honey-line.png": honey_line,
}
