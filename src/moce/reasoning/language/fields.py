"""Things that people often ask of a document without using its own words for them."""

from typing import NamedTuple

from moce.reasoning.language.lexicon import DOCUMENT
from moce.reasoning.language.words import stems


class Field(NamedTuple):
    name: str
    value: str | None
    """The pattern that its value has, or a block of the page: `heading` or `address`."""
    keys: tuple[str, ...]
    """What documents print before it."""
    questions: tuple[str, ...]
    needs: tuple[str, ...]
    """A question that has none of these words is about something else."""

    words: frozenset[str]
    """The stems of its keys and questions."""


# The values that each question word can ask for. `None` stands for free text.
ASKED_BY = {
    "when": ("date", "time"),
    "where": ("address", "heading"),
    "who": ("heading", None),
    "whom": ("heading", None),
    "whose": ("heading", None),
    "much": ("amount",),
}


def _field(name: str, value: str | None, keys: str, questions: str, needs: str = "") -> Field:
    def split(text: str, mark: str) -> tuple[str, ...]:
        return tuple(" ".join(part.split()) for part in text.split(mark) if part.strip())

    printed, asked = split(keys, ","), split(questions, "?")
    return Field(
        name, value, printed, asked, stems(needs), frozenset(stems(" ".join(printed + asked)))
    )


FIELDS = (
    _field(
        "total",
        "amount",
        """total, grand total, total amount, total due, amount due, balance due, net total,
        total payable, amount payable, rounded total, total including tax""",
        """What is the total? How much was paid in all? How much did the purchase cost altogether?
        What does the bill come to? What is the final amount charged? How much was spent overall?
        What sum had to be paid? How much did I pay? How much money is owed? total price?
        How much is the bill? What was billed? How much do I owe? What is the bottom line?
        total incl tax? What is the whole, entire or full amount?""",
    ),
    _field(
        "subtotal",
        "amount",
        "subtotal, sub total, total excluding tax, total before tax, net amount",
        "What is the subtotal? How much was it before tax?",
    ),
    _field(
        "tax",
        "amount",
        "tax, vat, gst, sales tax, total tax, tax amount, total gst, tax included in total",
        "How much tax was charged? What is the VAT amount?",
    ),
    _field("change", "amount", "change, change due", "How much change was given back?"),
    _field(
        "cash tendered",
        "amount",
        "cash, tendered, cash received",
        "How much cash was handed over? What amount was tendered?",
    ),
    _field(
        "discount", "amount", "discount, total savings", "How much discount was given or saved?"
    ),
    _field("tip", "amount", "tip, gratuity", "How much was the tip?"),
    _field(
        "quantity", None, "total quantity, total qty, total items", "How many items were bought?"
    ),
    _field(
        "date",
        "date",
        "date, dated, issue date, date issued",
        """What is the date? When was this issued? On what day was the purchase made?
        When did the transaction take place? When did the sale happen or occur?
        Which day was it printed or written? When was this bought? date of issue?
        What is the billing date? When did I visit the store or shop?""",
    ),
    _field(
        "time",
        "time",
        "time",
        "At what time of day was the purchase made? What is the time?",
        "time hour",
    ),
    _field(
        "issuer",
        "heading",
        "",
        """Which company issued this? What is the name of the store? Who is the seller or vendor?
        Which shop does this come from? What is the business called? merchant name?
        Who issued the bill? At which restaurant or establishment was the purchase made?
        Which firm, retailer or supplier printed it? Who is the issuer? issuing company?
        Who sold the goods? Which outlet or organisation produced it? Where was this bought?
        From whom was it purchased? Whose receipt is this? Who printed this receipt?
        Which name is at the top? Which shop did I visit? Who was paid?""",
    ),
    _field(
        "address",
        "address",
        "",
        """What is the address? Where is the store located? What is the shop's street address?
        What is the full postal address of the business, company or firm that issued this?
        Where can the seller, vendor or merchant be found? location of the issuer or retailer?
        Where is the issuing restaurant or establishment situated?
        Where can I find this shop or outlet? Where are its premises?""",
        "where address addr located location situated based street",
    ),
    _field(
        "phone number",
        "phone",
        "tel, telephone, phone, ph",
        "What is the phone number? What number can I call to contact the store or company?",
        "phone telephone tel call contact",
    ),
    _field("fax number", "phone", "fax, facsimile", "What is the fax number?", "fax facsimile"),
    _field("email address", "email", "email, e-mail", "What is the email address?", "email mail"),
    _field(
        "document number",
        None,
        "invoice no, invoice number, receipt no, bill no, doc no, inv no",
        "What is the invoice number? What is the receipt number or id?",
        "number no id",
    ),
    _field("sender", None, "from, sender", "Who sent this? Who wrote it? Who is the letter from?"),
    _field(
        "recipient",
        None,
        "to, recipient, attention, attn",
        "Who is this addressed to? Who was it sent to? Who is the recipient or addressee?",
    ),
    _field("subject", None, "subject, re", "What is the subject? What is the topic of this memo?"),
)

FIELD_WORDS = DOCUMENT.union(*(field.words for field in FIELDS))
