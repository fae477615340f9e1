"""English words that hint at an operation, and words that carry no condition of their own.

A hint only makes a plan worth trying. "Median" may as well name a column: the ranker decides.
"""

from moce.evidence.values import NUMBER_WORDS
from moce.reasoning.language.words import phrases, stems

_HINTS = {
    "max": """highest, largest, biggest, greatest, maximum, max, most, peak, peaked, tallest,
        longest, best, leading, leader, lead, led, dominant, majority, strongest, widest,
        most popular, most common, most frequent, top, record high, number one, no 1""",
    "min": """lowest, smallest, least, minimum, min, fewest, shortest, worst, weakest, narrowest,
        tiniest, least popular, least common, bottom, cheapest, trough""",
    "first": "first, leftmost, left most, left, topmost, top most, uppermost, top, upper, 1st",
    "last": "last, rightmost, right most, right, bottommost, bottom most, lowermost, bottom",
    "earliest": "earliest, first, oldest, initial, beginning, start, starting",
    "latest": "latest, last, most recent, newest, final, current, currently",
    "middle": "middle, central, center, centre",
    "sum": """sum, total, add, added, adding, combined, combine, together, altogether, plus,
        make up, summation, aggregate, cumulative, in all, overall""",
    "mean": "average, mean, avg",
    "median": "median",
    "mode": "mode, most frequent, most frequently, most often",
    "product": "product, multiply, multiplied, multiplication",
    "range": "range, spread",
    "difference": "difference, diff, differ, different, gap, apart, margin, distance, deviation",
    "minus": "minus, subtract, subtracted, subtracting, deduct, deducted, take away",
    "change": """change, changed, increase, increased, decrease, decreased, growth, grow, grew,
        rise, rose, drop, dropped, fall, fell, decline, declined, gain, jump""",
    "ratio": "ratio, divide, divided, times, how many times, quotient",
    "greater": """greater, more, higher, larger, bigger, above, over, exceed, exceeded, exceeding,
        taller, longer, better, surpass, surpassed, beat, outnumber""",
    "less": "less, lesser, lower, smaller, fewer, below, under, shorter, worse, cheaper",
    "at least": "at least, or more, or above, or higher",
    "at most": "at most, or less, or fewer, or below, or lower",
    "equal": "equal, same, identical",
    "twice": "twice, double, two times",
    "since": "since, after, onwards",
    "until": "before, until, prior to",
    "count": "how many, how many times, number of, count, tally, quantity of, number",
    "color": "color, colored, coloured, shade, hue",
    "not": "not, non, except, excluding, without, other than, apart from, besides",
    "trend": "trend, increasing, decreasing, intersect, cross, crosses, consecutive",
}
HINTS = {concept: phrases(text) for concept, text in _HINTS.items()}

ORDINALS = {
    word: rank
    for spellings in (
        "first second third fourth fifth sixth seventh eighth ninth tenth",
        "1st 2nd 3rd 4th 5th 6th 7th 8th 9th 10th",
    )
    for rank, word in enumerate(spellings.split(), 1)
}
CARDINALS = {word: count for word, count in NUMBER_WORDS.items() if count > 1}

AUXILIARIES = frozenset(
    stems("is are was were do does did has have had can could will would should am isn't aren't")
)
ASKING = frozenset(stems("what which who whom whose when where why how"))
DETERMINERS = frozenset(stems("a an the this that these those any some given provided attached"))
PREPOSITIONS = frozenset(
    stems("in on at of for to from by with within inside into as about per across among between")
)
PICTURE = frozenset(
    stems(
        """image picture photo photograph pic img scene shot snapshot snap frame view here
        screenshot scan"""
    )
)
POLITE = frozenset(
    stems(
        """please pls kindly tell me give you i we my your us know want need like let say state
        answer question find identify determine check confirm whether if look looking report
        provide just exactly exact quick quickly hey hi thanks thank ok so able i'd i'm wonder
        wondering curious based according"""
    )
)
GRAMMAR = (
    AUXILIARIES
    | ASKING
    | DETERMINERS
    | PREPOSITIONS
    | frozenset(stems("be been being it its they them their there and or than then much many s"))
)
FILLER = GRAMMAR | POLITE | PICTURE

QUANTITIES = frozenset(
    stems(
        """value percentage percent number amount rate share total sum difference average ratio
        proportion figure median mean mode product score count quantity price cost gap range"""
    )
)
CATEGORIES = frozenset(
    stems(
        """year month day date quarter period decade season country city state region company
        category group name label type kind brand team item age"""
    )
)

DOCUMENT = frozenset(
    stems(
        """document doc form page receipt invoice bill slip sheet paper letter memo information info
        field entry value text content box blank written write filled fill entered listed printed
        shown stated recorded appear noted say read next beside after under against label labeled
        labelled marked heading extract follow following corresponding associated put out go
        specified indicated mentioned supplied detail section line data response retrieve get locate
        down copy typed called named titled contain"""
    )
)
"""Words that point at the page, and not at a field on it."""

CHART = frozenset(
    stems("chart graph plot diagram bar line segment slice column data point shown show table")
)
POINTING = DOCUMENT | CHART | POLITE | PICTURE
FUNCTION_WORDS = GRAMMAR | frozenset(
    stems("i we you me my our your all both make made come came get got")
)
"""With pronouns and light verbs: words that never set a condition."""
KINDS_OF_DOCUMENT = frozenset(stems("invoice receipt bill document letter memo form quote"))
VALUE_WORDS = frozenset(stems("value amount figure"))
SHARE_WORDS = frozenset(stems("percent percentage share proportion rate"))
HEADS = {
    **{"date": "date", "time": "time", "email": "email"},
    **dict.fromkeys(("phone", "telephone", "tel", "fax"), "phone"),
    **dict.fromkeys(("number", "no", "id", "code"), "code"),
}
"""Nouns that end the name of a field, each with the type of that field's value."""
ALIASES = {
    "uk": phrases("united kingdom, britain, great britain"),
    "us": phrases("united states, america"),
    "eu": phrases("european union"),
    "male": phrases("man, boy"),
    "female": phrases("woman, girl"),
    "no": phrases("number"),
    "nr": phrases("number"),
    "inv": phrases("invoice"),
    "amt": phrases("amount"),
    "qty": phrases("quantity"),
    "tel": phrases("phone, telephone"),
    "phone": phrases("telephone"),
    "dk": phrases("don't know"),
    **{
        f"q{n}": phrases(f"{word} quarter")
        for word, n in ORDINALS.items()
        if n <= 4 and word.isalpha()
    },
}
