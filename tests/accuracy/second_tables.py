"""The second set's tables and charts. Held out: do not tune on them."""

from statistics import mean

from labels import absent, column, highest, lowest, number, printed, scaled, tie, without, yesno
from reportlab.lib.pagesizes import LETTER
from sheet import bracketed, chart, sheet


def segments(path):
    rows = [
        ("Cables", 612.4, 574.9, 81.3, 69.5),
        ("Switchgear", 438.7, 461.2, 47.6, 58.1),
        ("Lighting", 205.3, 188.6, -12.4, 6.8),
        ("Metering", 143.6, 97.3, 22.9, 10.2),
    ]
    sales, old_sales, profit, old_profit = (column(rows, i) for i in range(1, 5))
    totals = [sum(values.values()) for values in (sales, old_sales, profit, old_profit)]
    with sheet(path, "Helvetica", page=LETTER, margin=56) as s:
        s.line("Voltrenna Group plc", "Annual report 2024", size=9)
        s.rule()
        s.line("Note 6: Results by segment, £ million", size=13, bold=True)
        head = [("", "Turnover", "", "Operating result", ""), ("Segment", *["FY24", "FY23"] * 2)]
        body = [(n, *(bracketed(v, 1) for v in vs)) for n, *vs in [*rows, ("Group", *totals)]]
        extra = [("SPAN", (i, 0), (i + 1, 0)) for i in (1, 3)]
        extra += [("ALIGN", (1, 0), (-1, 0), "CENTER")]
        extra += [("LINEBELOW", (0, i), (-1, i), 0.6, "black") for i in (1, -2)]
        s.table(head + body, [180, 80, 80, 80, 80], "lrrrr", bold=(0, 1, -1), extra=extra)
    return [
        scaled("Switchgear turnover in FY24?", sales["Switchgear"], 1e6),
        scaled("What operating result did Cables report for FY23?", old_profit["Cables"], 1e6),
        scaled("Give the group's FY23 turnover.", totals[1], 1e6),
        printed("Which segment had the smallest turnover in FY24?", lowest(sales)),
        scaled("Lighting operating result FY24", profit["Lighting"], 1e6),
        printed("Which segment made a loss in FY24?", lowest(profit)),
        absent("What were the net assets of Metering in FY24?"),
        absent("Turnover of Batteries in FY23?"),
        number("Express FY24 group turnover in billions of pounds.", totals[0] / 1000, "scale"),
        yesno(
            "Did Metering turn over more than £500,000 in FY23?",
            old_sales["Metering"] > 0.5,
            "scale",
        ),
        number(
            "What was the operating margin of Cables in FY24, in percent?",
            100 * profit["Cables"] / sales["Cables"],
            "derived",
        ),
        scaled(
            "How much did Metering's turnover rise between FY23 and FY24?",
            sales["Metering"] - old_sales["Metering"],
            1e6,
            "derived",
        ),
        absent("What was Cables' first-half turnover in FY24?", "qualifier"),
    ]


def courses(path):
    rows = [
        ("Bookbinding", "Imrevale", "4M", "9 Oct", 1996, "Open", 185),
        ("Welding", "Castellow", "2B", "23 Sep", 2011, "Full", 340),
        ("Pottery", "Imrevale", "1K", "9 Nov", 2002, "Full", 210),
        ("Calligraphy", "Denholt", "4M", "14 Oct", 1989, "Open", 95),
        ("Upholstery", "Castellow", "3C", "2 Dec", 2019, "Open", 275),
        ("Beekeeping", "Denholt", "5A", "28 Oct", 2023, "Open", 130),
        ("Glass fusing", "Imrevale", "2B", "17 Nov", 2007, "Full", 295),
    ]
    tutor, room, start, since, status, fee = (column(rows, i) for i in range(1, 7))
    still_open = {name: value for name, value in fee.items() if status[name] == "Open"}
    denholt = [value for name, value in fee.items() if tutor[name] == "Denholt"]
    with sheet(path, "STIXGeneral", size=12, page=(700, 400)) as s:
        s.line("Pennywhin College evening courses", size=17, bold=True)
        s.line("Autumn term")
        body = [(*row[:4], f"'{row[4] % 100:02}", row[5], f"${row[6]}") for row in rows]
        head = ("Course", "Tutor", "Room", "Starts", "Offered since", "Status", "Fee")
        s.table([head, *body], [120, 100, 65, 80, 105, 70, 60], "llllllr", "stripes")
    return [
        printed("Who teaches upholstery?", tutor["Upholstery"]),
        number("How much is the pottery course?", fee["Pottery"]),
        printed("cheapest course", lowest(fee)),
        number("How many courses does Imrevale teach?", list(tutor.values()).count("Imrevale")),
        yesno("Is welding full?", status["Welding"] == "Full"),
        number(
            "What would I pay for both welding and beekeping?", fee["Welding"] + fee["Beekeeping"]
        ),
        printed("Status of the glass fusing course", status["Glass fusing"]),
        number("fee for bookbinding", fee["Bookbinding"], "whole-amount"),
        absent("Who teaches photography?"),
        absent("How many weeks does calligraphy last?"),
        printed("Of the courses still open, which is dearest?", highest(still_open), "qualifier"),
        number("Average fee of Denholt's courses?", mean(denholt), "qualifier"),
        printed("Which room is bookbinding in?", room["Bookbinding"], "unit"),
        printed(
            "On what date does pottery start?",
            start["Pottery"],
            "date-cell",
            ["9 November", "November 9", "Nov 9"],
        ),
        yesno("Does bookbinding start on 9 Nov?", start["Bookbinding"] == "9 Nov", "date-cell"),
        printed("Which course has been offered for the longest?", lowest(since), "two-digit-year"),
        number(
            "How many courses were first offered before 2000?",
            sum(y < 2000 for y in since.values()),
            "two-digit-year",
        ),
    ]


def districts(path):
    rows = [
        ("North Averley", 18_420, 7_910, 41.2, 63),
        ("South Averley", 22_760, 9_340, 37.8, 55),
        ("Carrowmere", 9_185, 4_205, 46.5, 78),
        ("Great Tilsham", 31_540, 12_880, 34.9, 48),
        ("Upper Welden", 6_730, 2_960, 49.1, 81),
        ("Port Essary", 14_095, 6_475, 39.6, 48),
    ]
    people, homes, age, owned = (column(rows, i) for i in range(1, 5))
    with sheet(path, "DejaVuSans", size=9) as s:
        s.line("Marrowdale County Census 2021", size=14, bold=True)
        s.line("Key figures by district")
        head = ("District", "Residents", "Households", "Median age", "Home owners (%)")
        body = [(n, f"{p:,}", f"{h:,}", a, o) for n, p, h, a, o in rows]
        s.table([head, *body], [125, 85, 85, 90, 110], "lrrrr", "grid")
    return [
        number("How many people live in Carrowmere?", people["Carrowmere"]),
        number("median age, Port Essary", age["Port Essary"]),
        printed("Which district has the most households?", highest(homes)),
        number("What is the number of residents over all six districts?", sum(people.values())),
        number("What percent are home owners in Upper Welden?", owned["Upper Welden"]),
        printed("Where is the median age highest?", highest(age)),
        absent("What is the area of Great Tilsham?"),
        absent("How many households are in Bexmouth?"),
        absent("How many residents has Little Tilsham?", "near-name"),
        absent("Households in East Averley?", "near-name"),
        number("Households in South Averley?", homes["South Averley"], "near-name"),
        absent("How many female residents does North Averley have?", "qualifier"),
        number(
            "Residents per household in Carrowmere?",
            people["Carrowmere"] / homes["Carrowmere"],
            "derived",
        ),
        tie("Which district has the smallest share of home owners?", owned, min),
        printed("Name the district with the second fewest residents.", lowest(people, 2), "rank"),
    ]


def stock(path):
    rows = [
        ("Anchor chain", "Deck", 34, 58.0),
        ("Bilge pump", "Engine", 12, 74.5),
        ("Boat hook", "Deck", 27, 19.9),
        ("Cabin lamp", "Cabin", 45, 23.4),
        ("Compass", "Cabin", 9, 112.0),
        ("Fender", "Deck", 88, 16.75),
        ("Fuel filter", "Engine", 63, 8.2),
        ("Impeller", "Engine", 51, 14.6),
        ("Kettle", "Cabin", 16, 31.0),
        ("Mooring line", "Deck", 72, 27.3),
        ("Propeller", "Engine", 4, 265.0),
        ("Shackle", "Deck", 140, 3.85),
        ("Winch handle", "Deck", 21, 49.5),
    ]
    section, units, price = (column(rows, i) for i in (1, 2, 3))
    body = [(*row[:3], f"{row[3]:.2f}") for row in rows]
    widths = [130, 90, 80, 100]
    with sheet(path, "Courier", size=11, page=(460, 300), margin=30) as s:
        s.line("Gullhaven Chandlery stock list", size=13, bold=True)
        s.table([("Item", "Section", "In stock", "Price ($)"), *body[:9]], widths, "llrr", "grid")
        s.line("", "continued overleaf", size=8)
        s.turn()
        lines = [("GRID", (0, 0), (-1, -1), 0.5, "gray")]
        s.table(body[9:], widths, "llrr", bold=(), extra=lines)
    return [
        number("How many fenders are in stock?", units["Fender"]),
        number("compass price", price["Compass"]),
        printed("In which section is the impeller?", section["Impeller"]),
        number(
            "How much dearer is the bilge pump than the kettle?",
            price["Bilge pump"] - price["Kettle"],
        ),
        number("What does a boat hook sell for?", price["Boat hook"]),
        yesno("Are there over 50 fuel filters in stock?", units["Fuel filter"] > 50),
        absent("What do life jackets cost?"),
        absent("Who supplies the cabin lamp?"),
        printed(
            "Leaving out shackles, which item has the most in stock?",
            highest(without(units, "Shackle")),
            "negation",
        ),
        printed("What is the priciest item?", highest(price), "overleaf"),
        number("How many shackles do we have?", units["Shackle"], "overleaf"),
        number(
            "Count the different items in the Deck section.",
            list(section.values()).count("Deck"),
            "overleaf",
        ),
        number(
            "What is our stock of kettles worth at the listed price?",
            units["Kettle"] * price["Kettle"],
            "derived",
        ),
    ]


def trail_bars(path):
    km = {
        "Otter Path": 12.5,
        "Beacon Loop": 21.0,
        "Mill Walk": 4.8,
        "Ridge Way": 17.2,
        "Fern Gully": 8.4,
        "Coast Track": 21.0,
    }
    with chart(path, "Length of trails in Ravensmoor Park", "DejaVu Serif") as axes:
        bars = axes.barh(list(km), list(km.values()), color="#4f8a5b", height=0.6)
        axes.bar_label(bars, fmt="%.1f", padding=4)
        axes.invert_yaxis()
        axes.set_xlabel("Kilometres")
    return [
        number("How long is Ridge Way?", km["Ridge Way"]),
        printed("Which trail is shortest?", lowest(km)),
        number("otter path lenght", km["Otter Path"]),
        number(
            "How far is it if I walk Mill Walk and Fern Gully?", km["Mill Walk"] + km["Fern Gully"]
        ),
        number("How many trails are under 15 km?", sum(v < 15 for v in km.values())),
        printed(
            "Which is longer, Fern Gully or Otter Path?",
            highest({n: km[n] for n in ("Fern Gully", "Otter Path")}),
        ),
        number(
            "How much longer is Beacon Loop than Ridge Way?", km["Beacon Loop"] - km["Ridge Way"]
        ),
        absent("How long is Quarry Climb?"),
        absent("What is the elevation gain of Beacon Loop?"),
        tie("Which trail is the longest?", km),
        number("How many metres long is Mill Walk?", round(km["Mill Walk"] * 1000), "unit"),
        number("How far is twice round Beacon Loop?", 2 * km["Beacon Loop"], "qualifier"),
        number(
            "How many trails are no longer than 10 km?",
            sum(v <= 10 for v in km.values()),
            "negation",
        ),
    ]


def budget_pie(path):
    shares = {
        "Performers": 38,
        "Staging": 24,
        "Security": 15,
        "Publicity": 12,
        "Insurance": 7,
        "Permits": 4,
    }
    colours = ["#8ecae6", "#ffb703", "#b5d99c", "#f4a6a0", "#cdb4db", "#d9d9d9"]
    with chart(
        path, "How the Wickerlight Festival spent its 2025 budget", "STIXGeneral", 14
    ) as axes:
        axes.pie(
            list(shares.values()),
            labels=list(shares),
            colors=colours,
            autopct="%.0f%%",
            pctdistance=0.78,
        )
    return [
        number("What share went on security?", shares["Security"]),
        printed("What was the biggest expense?", highest(shares)),
        printed("smallest slice?", lowest(shares)),
        number("How many categories does the pie have?", len(shares)),
        number(
            "Staging plus publicity make up what percent?", shares["Staging"] + shares["Publicity"]
        ),
        printed("Which category took 7%?", next(n for n, share in shares.items() if share == 7)),
        yesno(
            "Was more spent on publicity than on security?",
            shares["Publicity"] > shares["Security"],
        ),
        absent("What share went on catering?"),
        absent("How many dollars were spent on staging?"),
        number(
            "What percent was not spent on performers?",
            sum(without(shares, "Performers").values()),
            "negation",
        ),
        printed("What is the third biggest cost?", highest(shares, 3), "rank"),
        number(
            "Staging is how many times the size of permits?",
            shares["Staging"] / shares["Permits"],
            "derived",
        ),
        number("Quale percentuale è andata all'assicurazione?", shares["Insurance"], "language"),
    ]


FILES = {
    "segments.pdf": segments,
    "courses.pdf": courses,
    "districts.pdf": districts,
    "stock.pdf": stock,
    "trail-bars.png": trail_bars,
    "budget-pie.png": budget_pie,
}
