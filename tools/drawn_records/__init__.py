"""Random invoices, receipts and statements as positioned lines, each value marked with its role."""

from random import Random

from drawn_records.invoice import invoice
from drawn_records.other import other
from drawn_records.receipt import receipt
from drawn_records.sheet import Drawn, printed
from drawn_records.statement import statement
from drawn_records.writer import Writer

_SHARES = {invoice: 56, receipt: 31, statement: 9, other: 4}


def draw(seed: int) -> Drawn:
    chance = Random(seed)
    (maker,) = chance.choices(list(_SHARES), list(_SHARES.values()))
    blocks = maker(Writer(chance, till=maker is receipt))
    scanned = chance.random() < (0.9 if maker is receipt else 0.4)
    return printed(None if maker is other else maker.__name__, blocks, chance, scanned)
